//! What may have ended a run that was not reported as an OOM kill.

use super::units::{bytes, bytes_at_least, or_dash};
use crate::memory::oom::exit::{OtherExit, Suspect};

pub fn cause(exit: &OtherExit) -> String {
    let lead = "It was killed with exit code 137, which was not reported as an OOM kill.";
    let probe = |which: &str| {
        format!(
            "The first suspect is {which} probe: the kubelet kills a container that fails it and doesn't stop in time."
        )
    };
    let suspects = match exit.suspect {
        Some(Suspect::LoweredLimit) => return after_a_lowered_limit(exit),
        Some(Suspect::LivenessProbe) => probe("its liveness"),
        Some(Suspect::StartupProbe) => probe("its startup"),
        Some(Suspect::Unknown) | None => probe("a liveness"),
        Some(Suspect::UnreportedOomKill | Suspect::Signal) => {
            "It has no probe that would kill it. Something in the container or on the node may have.".to_owned()
        }
    };
    let oom = if exit.is_oom_ruled_out {
        "The kernel has killed nothing in this pod for memory."
    } else {
        "It may also be an OOM kill that the runtime missed."
    };
    format!("{lead} {suspects} {oom}")
}

fn after_a_lowered_limit(exit: &OtherExit) -> String {
    let code = exit.exit_code.map(|code| format!(" with exit code {code}"));
    format!(
        "It failed{} after its limit was lowered from {} to {}. A runtime that sizes its heap by the limit, as a JVM \
         does, exits by itself when that heap is full, and the kernel records no OOM kill.",
        code.unwrap_or_default(),
        or_dash(exit.earlier_limit_bytes, bytes),
        or_dash(exit.limit_bytes, bytes)
    )
}

pub fn remedy(exit: &OtherExit) -> String {
    let of = &exit.subject;
    let pod = format!("{} -n {}", of.pod, of.namespace);
    let logs = format!("`kubectl logs {pod} -c {} --previous`", of.container);
    match exit.suspect {
        Some(Suspect::LoweredLimit) => format!(
            "Go back to a limit of {}. To be sure, look for an out-of-memory error in {logs}.",
            or_dash(exit.earlier_limit_bytes, bytes_at_least)
        ),
        Some(Suspect::LivenessProbe | Suspect::StartupProbe | Suspect::Unknown) => format!(
            "Look for failed probes in `kubectl describe pod {pod}`. A heap that is nearly full can make a program too \
             slow to answer."
        ),
        Some(Suspect::UnreportedOomKill) => {
            format!("Read {logs}, and look for oom-kill in the node's kernel log.")
        }
        Some(Suspect::Signal) | None => format!("Read {logs}."),
    }
}
