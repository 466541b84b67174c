//! How one machine's publisher reaches another's: `holdfast relay`, run over ssh.

/// The relay's first output. What a login script printed before it is passed over; after it, the
/// relay's standard input and output are a connection to the publisher.
pub const BANNER: &[u8] = b"holdfast relay 1\n";
