//! What all commands read of the past, and `top`, `explain` and `oom` for a past moment.

mod any_past;
mod asking;
mod deaths;
mod made_up;
mod one_answer;
mod recorded;
