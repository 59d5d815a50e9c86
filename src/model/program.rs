//! What a container's command, arguments and variables say of the memory that its program will take.

use serde::{Deserialize, Serialize};

use crate::model::heap::Heap;
use crate::model::units::Bytes;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub heap: Option<Heap>,
    /// For a JVM, .NET or Node.js that shows no size for its heap: where one may be set out of sight.
    pub hidden_settings: Option<HiddenIn>,
    pub stated_size: Option<StatedSize>,
    /// A variable takes its value from `requests.memory`, so the program may size itself by the request.
    pub follows_request: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HiddenIn {
    /// Or in a Secret. The image may have them too.
    ConfigMap,
    Image,
}

/// The largest amount of memory that the container's own settings name, such as Redis's `--maxmemory 128mb`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatedSize {
    pub setting: String,
    pub bytes: Bytes,
}
