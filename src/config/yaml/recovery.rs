//! Removes the entry that has a fault, so that the rest of a file can be read.

use super::{At, Fault, Node, Value};

/// The parts of a top-level key's value that can be dropped alone, without changing what the others mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Entries {
    Whole,
    /// The items of its list.
    Items,
    /// The same, and the items of the lists within those.
    InnerItems,
    /// The same, and the pairs within those.
    InnerFields,
    /// The pairs of its mapping.
    Fields,
}

impl Node {
    /// Removes from a document the smallest entry that holds `fault`. Returns the top-level key that it was under,
    /// or `None` if no entry holds it.
    pub fn remove_entry(&mut self, fault: &Fault, entries_of: impl Fn(&str) -> Entries) -> Option<String> {
        let (At::Node(id), Value::Map(pairs)) = (&fault.at, &mut self.value) else { return None };
        let index = pair_with(pairs, *id)?;
        let (key, value) = &mut pairs[index];
        let key = key.text().unwrap_or_default().to_owned();
        if !value.remove_part(*id, entries_of(&key)) {
            pairs.remove(index);
        }
        Some(key)
    }

    /// Returns false if this whole node has to go. The last item of a list is never removed alone: an empty list
    /// would replace the list that was in force before.
    fn remove_part(&mut self, id: usize, entries: Entries) -> bool {
        match (&mut self.value, entries) {
            (Value::List(items), Entries::Items | Entries::InnerItems | Entries::InnerFields) => {
                let Some(index) = items.iter().position(|item| item.holds(id)) else { return false };
                if entries != Entries::Items && items[index].remove_part(id, entries) {
                    return true;
                }
                items.remove(index);
                !items.is_empty()
            }
            (Value::Map(pairs), Entries::InnerItems) => {
                pair_with(pairs, id).is_some_and(|index| pairs[index].1.remove_part(id, Entries::Items))
            }
            (Value::Map(pairs), Entries::InnerFields) => pair_with(pairs, id).is_some_and(|index| {
                if !pairs[index].1.remove_part(id, Entries::Items) {
                    pairs.remove(index);
                }
                true
            }),
            (Value::Map(pairs), Entries::Fields) => {
                pair_with(pairs, id).map(|index| pairs.remove(index)).is_some()
            }
            _ => false,
        }
    }

    fn holds(&self, id: usize) -> bool {
        self.id == id
            || match &self.value {
                Value::List(items) => items.iter().any(|item| item.holds(id)),
                Value::Map(pairs) => pair_with(pairs, id).is_some(),
                _ => false,
            }
    }
}

fn pair_with(pairs: &[(Node, Node)], id: usize) -> Option<usize> {
    pairs.iter().position(|(key, value)| key.holds(id) || value.holds(id))
}
