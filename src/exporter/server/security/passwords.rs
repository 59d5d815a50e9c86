//! Checks passwords against bcrypt hashes, which are slow on purpose.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use tokio::task::spawn_blocking;

use super::turns::Turns;
use crate::sources::web_config::config::PasswordHash;

pub struct Credentials {
    user: String,
    password: Vec<u8>,
}

impl Credentials {
    pub fn of(request: &HeaderMap) -> Option<Self> {
        let (scheme, encoded) = request
            .get(header::AUTHORIZATION)?
            .to_str()
            .ok()?
            .split_once(' ')?;
        if !scheme.eq_ignore_ascii_case("basic") {
            return None;
        }
        let decoded = BASE64_STANDARD.decode(encoded.trim()).ok()?;
        let mut halves = decoded.splitn(2, |&byte| byte == b':');
        Some(Self {
            user: String::from_utf8(halves.next()?.to_vec()).ok()?,
            password: halves.next()?.to_vec(),
        })
    }
}

#[derive(Default)]
pub struct Passwords {
    /// The fingerprint of each user's last right password. Wrong ones aren't kept, so guesses can't push it out.
    verified: Mutex<BTreeMap<String, Vec<u8>>>,
    /// One hash runs at a time, so guesses take one core at most.
    turns: Turns,
}

impl Passwords {
    pub async fn check(
        &self,
        users: &BTreeMap<String, PasswordHash>,
        client: IpAddr,
        credentials: Credentials,
    ) -> bool {
        let Credentials { user, password } = credentials;
        let hash = users.get(&user).cloned();
        let fingerprint = fingerprint(hash.as_ref(), &password);
        if hash.is_some() && self.verified().get(&user) == Some(&fingerprint) {
            return true;
        }

        let highest_cost = users
            .values()
            .map(|hash| hash.cost)
            .max()
            .unwrap_or_default();
        let turn = self.turns.take(client).await;
        let verdict = spawn_blocking(move || {
            // Held here, because the hash runs on if the client leaves.
            let _turn = turn;
            verify(&password, hash.as_ref(), highest_cost)
        });
        let is_right = verdict.await.unwrap_or(false);
        if is_right {
            self.verified().insert(user, fingerprint);
        }
        is_right
    }

    fn verified(&self) -> MutexGuard<'_, BTreeMap<String, Vec<u8>>> {
        self.verified.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// It covers the hash too, so that a new hash ends the old password.
fn fingerprint(hash: Option<&PasswordHash>, password: &[u8]) -> Vec<u8> {
    let bcrypt = hash.map_or("", |hash| &hash.bcrypt);
    digest(&SHA256, &[bcrypt.as_bytes(), password].concat())
        .as_ref()
        .to_vec()
}

fn verify(password: &[u8], hash: Option<&PasswordHash>, highest_cost: u32) -> bool {
    if hash.is_some_and(|hash| bcrypt::verify(password, &hash.bcrypt).unwrap_or(false)) {
        return true;
    }
    for cost in padding(hash.map(|hash| hash.cost), highest_cost) {
        let _ = black_box(bcrypt::hash_with_salt(password, cost, [0; 16]));
    }
    false
}

/// The costs of the further hashes that make every failure take as long, so that its time gives away no user's name.
fn padding(spent: Option<u32>, highest_cost: u32) -> Vec<u32> {
    match spent {
        // Each cost takes twice as long as the one before.
        Some(spent) => (spent..highest_cost).collect(),
        None => vec![highest_cost],
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    const CLIENT: IpAddr = IpAddr::V4(std::net::Ipv4Addr::LOCALHOST);

    fn users(password: &str) -> BTreeMap<String, PasswordHash> {
        let bcrypt = bcrypt::hash(password, 4).unwrap();
        BTreeMap::from([("alice".to_owned(), PasswordHash { bcrypt, cost: 4 })])
    }

    fn credentials(user: &str, password: &str) -> Credentials {
        Credentials {
            user: user.to_owned(),
            password: password.into(),
        }
    }

    #[test]
    fn every_failure_takes_the_rounds_of_the_dearest_hash() {
        for spent in [None, Some(4), Some(9), Some(12)] {
            let costs = spent.into_iter().chain(padding(spent, 12));
            assert_eq!(costs.map(|cost| 1 << cost).sum::<u32>(), 1 << 12);
        }
    }

    #[tokio::test]
    async fn while_a_hash_runs_only_a_remembered_password_is_answered() {
        let (passwords, users) = (Passwords::default(), users("right"));
        assert!(
            passwords
                .check(&users, CLIENT, credentials("alice", "right"))
                .await
        );

        let running = passwords.turns.take(CLIENT).await;
        let remembered = passwords.check(&users, CLIENT, credentials("alice", "right"));
        assert_eq!(remembered.now_or_never(), Some(true));
        let mut wrong = pin!(passwords.check(&users, CLIENT, credentials("alice", "wrong")));
        let mut unknown = pin!(passwords.check(&users, CLIENT, credentials("bob", "right")));
        assert_eq!((&mut wrong).now_or_never(), None);
        assert_eq!((&mut unknown).now_or_never(), None);

        drop(running);
        assert!(!unknown.await && !wrong.await);
    }
}
