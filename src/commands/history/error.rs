//! Why there is no history to show.

#[derive(Debug)]
pub enum HistoryError {
    NoSuchHpa {
        name: Option<String>,
        namespace: Option<String>,
        /// The HPAs that the store does have there.
        known: Vec<String>,
    },
    /// The files with other settings hold none of these objects.
    NothingReplaced { wanted: Vec<String> },
}
