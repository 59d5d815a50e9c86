//! Lets one password be hashed at a time, in an order that guesses can't jam.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::oneshot;

/// Addresses take turns. From one address, such as a proxy's, the newest goes first, so it waits for no backlog.
#[derive(Clone, Default)]
pub struct Turns(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_taken: bool,
    waiting: VecDeque<(IpAddr, Vec<oneshot::Sender<Turn>>)>,
}

/// Passes to the next in line when it is dropped.
pub struct Turn(Turns);

impl Turns {
    pub async fn take(&self, client: IpAddr) -> Option<Turn> {
        let (sender, receiver) = oneshot::channel();
        {
            let mut state = self.state();
            if !state.is_taken {
                state.is_taken = true;
                return Some(Turn(self.clone()));
            }
            state.add(client, sender);
        }
        receiver.await.ok()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn add(&mut self, client: IpAddr, sender: oneshot::Sender<Turn>) {
        self.waiting.retain_mut(|(_, senders)| {
            senders.retain(|sender| !sender.is_closed());
            !senders.is_empty()
        });
        match self.waiting.iter_mut().find(|(each, _)| *each == client) {
            Some((_, senders)) => senders.push(sender),
            None => self.waiting.push_back((client, vec![sender])),
        }
    }

    fn next(&mut self) -> Option<oneshot::Sender<Turn>> {
        self.is_taken = !self.waiting.is_empty();
        let (client, mut senders) = self.waiting.pop_front()?;
        let newest = senders.pop();
        if !senders.is_empty() {
            self.waiting.push_back((client, senders));
        }
        newest
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let next = self.0.state().next();
        if let Some(next) = next {
            // If that client has left, the turn comes back, and dropping it passes it on.
            let _ = next.send(Self(self.0.clone()));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn addresses_alternate_and_the_newest_of_each_goes_first() {
        let turns = Turns::default();
        let take = |host: u8| Box::pin(turns.take([10, 0, 0, host].into()));
        let mut running = take(1).now_or_never().unwrap();
        let mut waiting = Vec::new();
        for (name, host) in [("a", 1), ("b", 1), ("other", 2), ("c", 1), ("gone", 1)] {
            let mut turn = take(host);
            assert!((&mut turn).now_or_never().is_none());
            waiting.push((name, turn));
        }
        waiting.pop();

        let mut order = Vec::new();
        while running.take().is_some() {
            waiting.retain_mut(|(name, turn)| {
                let Some(turn) = turn.now_or_never() else {
                    return true;
                };
                order.push(*name);
                running = turn;
                false
            });
        }
        assert_eq!(order, ["other", "c", "b", "a"]);
        assert!(take(1).now_or_never().is_some());
    }
}
