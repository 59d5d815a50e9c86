//! A series' labels in one piece of text. A map of them takes a kilobyte, which is more than most series' samples do.

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeriesLabels {
    /// Each name and its value, in the order of the names. A NUL follows each, so that they sort as their labels do.
    text: String,
    lengths: Vec<(usize, usize)>,
}

impl SeriesLabels {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.lengths
            .iter()
            .scan(self.text.as_str(), |rest, &(name, value)| {
                let label = (&rest[..name], &rest[name + 1..name + 1 + value]);
                *rest = &rest[name + value + 2..];
                Some(label)
            })
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        let mut start = 0;
        for &(name, value) in &self.lengths {
            if self.text.as_bytes()[start..start + name] == *wanted.as_bytes() {
                return Some(&self.text[start + name + 1..][..value]);
            }
            start += name + value + 2;
        }
        None
    }

    pub fn insert(&mut self, name: &str, value: &str) {
        *self = self.iter().chain([(name, value)]).collect();
    }

    pub fn retain(&mut self, keeps: impl Fn(&str, &str) -> bool) {
        *self = self
            .iter()
            .filter(|(name, value)| keeps(name, value))
            .collect();
    }
}

/// Of two with one name, the later counts.
impl<T: AsRef<str>> FromIterator<(T, T)> for SeriesLabels {
    fn from_iter<I: IntoIterator<Item = (T, T)>>(labels: I) -> Self {
        let mut all = Vec::from_iter(labels);
        all.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));
        let bytes = all
            .iter()
            .map(|(name, value)| name.as_ref().len() + value.as_ref().len() + 2);
        let mut text = String::with_capacity(bytes.sum());
        let mut lengths = Vec::with_capacity(all.len());
        for same in all.chunk_by(|a, b| a.0.as_ref() == b.0.as_ref()) {
            let (name, value) = &same[same.len() - 1];
            text.extend([name.as_ref(), "\0", value.as_ref(), "\0"]);
            lengths.push((name.as_ref().len(), value.as_ref().len()));
        }
        Self { text, lengths }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::meta::Labels;

    proptest! {
        #![proptest_config(crate::seeded_properties())]

        #[test]
        fn they_hold_what_a_map_does(pairs in prop::collection::vec(("[aé\0]{0,2}", "[bé\0]{0,2}"), 0..8)) {
            let (labels, map) = (SeriesLabels::from_iter(pairs.clone()), Labels::from_iter(pairs));
            prop_assert!(labels.iter().eq(map.iter().map(|(name, value)| (&**name, &**value))));
            for name in ["", "a", "é", "a\0", "b"] {
                prop_assert_eq!(labels.get(name), map.get(name).map(String::as_str));
            }
        }
    }
}
