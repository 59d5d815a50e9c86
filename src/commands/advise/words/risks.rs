//! What each risk means.

use super::figures;
use crate::commands::advise::sizing::reason::Risk;

/// Its name, and a sentence about the workload as it is today.
pub fn explained(risk: Risk) -> (&'static str, &'static str) {
    let meaning = match risk {
        Risk::HarmfulChange => "Its pods began to die when one of its figures was last changed.",
        Risk::Evicted => "Its pods have lately been evicted, when their node ran short.",
        Risk::Killed => "A container has lately been killed for want of memory.",
        Risk::Leak => {
            "Its memory grows steadily and doesn't come back, so a higher limit only delays the kill."
        }
        Risk::HeapDoesNotFit => {
            "Its heap may grow beyond today's limit, and it would then be killed."
        }
        Risk::NearLimit => {
            "Its peak is so close to today's limit that a little more would kill it."
        }
        Risk::DoesNotFit => "It needs more memory than its nodes or its namespace allow.",
        Risk::ScalesTooLate => "Its pods reach today's limit before the HPA adds another.",
        Risk::StuckHpa => "Today's memory target keeps the HPA from removing pods.",
        Risk::AboveRequest => {
            "It uses more than today's request, so it is evicted early when its node runs short."
        }
    };
    (figures::risk(risk), meaning)
}
