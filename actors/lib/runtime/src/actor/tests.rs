//! Restarts, as a sender sees them.

use tokio::sync::oneshot;

use super::*;

struct Counter(u32);

enum Message {
    Count(oneshot::Sender<u32>),
    Panic(oneshot::Sender<u32>),
}

impl Worker for Counter {
    type Message = Message;

    async fn handle(&mut self, message: Message) -> anyhow::Result<()> {
        self.0 += 1;
        match message {
            Message::Count(reply) => drop(reply.send(self.0)),
            Message::Panic(_reply) => panic!("asked to"),
        }
        Ok(())
    }
}

async fn ask(
    address: &Address<Message>,
    message: fn(oneshot::Sender<u32>) -> Message,
) -> Option<u32> {
    let (reply, answer) = oneshot::channel();
    address.send(message(reply)).await;
    answer.await.ok()
}

#[tokio::test]
async fn an_address_reaches_the_fresh_worker_that_follows_a_panic() {
    let (tree, _given_up) = Tree::new();
    let address = tree.spawn("counter", |_| Ok(Counter(0))).await.unwrap();
    assert_eq!(ask(&address, Message::Count).await, Some(1));
    assert_eq!(ask(&address, Message::Count).await, Some(2));
    assert_eq!(ask(&address, Message::Panic).await, None);
    let count = loop {
        match ask(&address, Message::Count).await {
            Some(count) => break count,
            None => tokio::task::yield_now().await,
        }
    };
    assert_eq!(count, 1);
}

#[tokio::test]
async fn a_worker_that_keeps_failing_is_given_up_with_its_error() {
    let (tree, mut given_up) = Tree::new();
    let build = |address: Address<Message>| {
        address.send_when(async { Message::Panic(oneshot::channel().0) }).detach();
        Ok(Counter(0))
    };
    tree.spawn("counter", build).await.unwrap();
    assert_eq!(given_up.recv().await.unwrap(), "counter keeps failing: asked to");
}
