//! Taking a few values out of a line of JSON, and building nothing of the rest.

use std::borrow::Cow;
use std::fmt;

use holdfast_protocol::text;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// JSON pointers, as a tree of their keys.
#[derive(Default)]
pub struct Picker {
    /// The place of this value among the results, if it is wanted.
    place: Option<usize>,
    inner: Vec<(String, Picker)>,
}

impl Picker {
    pub fn new<const N: usize>(pointers: [&Option<String>; N]) -> Picker {
        let mut root = Picker::default();
        for (place, pointer) in pointers.iter().enumerate() {
            let Some(pointer) = pointer else { continue };
            let leaf = pointer.split('/').skip(1).fold(&mut root, |node, key| {
                let at = node.inner.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
                    node.inner.push((key.to_owned(), Picker::default()));
                    node.inner.len() - 1
                });
                &mut node.inner[at].1
            });
            leaf.place = Some(place);
        }
        root
    }

    /// `None` if the line is not whole JSON.
    pub fn pick<const N: usize>(&self, line: &[u8]) -> Option<[Value; N]> {
        let mut values = [const { Value::Null }; N];
        PickVisitor(self, &mut values)
            .deserialize(&mut serde_json::Deserializer::from_str(&text::decode(line)))
            .ok()?;
        Some(values)
    }
}

struct PickVisitor<'a>(&'a Picker, &'a mut [Value]);

impl<'de> DeserializeSeed<'de> for PickVisitor<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        match self.0.place {
            Some(place) => serde::Deserialize::deserialize(from).map(|value| self.1[place] = value),
            None => from.deserialize_any(self),
        }
    }
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for PickVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(Key(key)) = map.next_key()? {
            match self.0.inner.iter().find(|(name, _)| *name == key) {
                Some((_, inner)) => map.next_value_seed(PickVisitor(inner, self.1))?,
                None => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<(), A::Error> {
        IgnoredAny.visit_seq(list).map(drop)
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
}
