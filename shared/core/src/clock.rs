//! Time and randomness, injected so that tests can skip days and repeat a run.

use std::{sync::Mutex, time::Duration};

use async_trait::async_trait;
use jiff::Timestamp;
use rand::{Rng, SeedableRng, rngs::StdRng};
use tokio::sync::watch;

#[async_trait]
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    async fn sleep_until(&self, deadline: Timestamp);

    async fn sleep(&self, duration: Duration) {
        self.sleep_until(self.now() + duration).await;
    }
}

pub trait Entropy: Send + Sync {
    fn fill(&self, bytes: &mut [u8]);

    fn hex(&self, bytes: usize) -> String {
        let mut random = vec![0; bytes];
        self.fill(&mut random);
        hex::encode(random)
    }

    /// A random time from zero to `limit`.
    fn jitter(&self, limit: Duration) -> Duration {
        let mut random = [0; 2];
        self.fill(&mut random);
        limit * u32::from(u16::from_le_bytes(random)) / u32::from(u16::MAX)
    }
}

pub struct SystemClock;

#[async_trait]
impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    async fn sleep_until(&self, deadline: Timestamp) {
        // Tokio's timer stands still while the machine is suspended, so long sleeps look at the wall clock again.
        while let Ok(left) = Duration::try_from(deadline.duration_since(self.now())) {
            tokio::time::sleep(left.min(Duration::from_secs(600))).await;
        }
    }
}

/// Cryptographically secure, and seeded by the operating system.
pub struct SystemEntropy;

impl Entropy for SystemEntropy {
    fn fill(&self, bytes: &mut [u8]) {
        rand::rng().fill_bytes(bytes);
    }
}

/// A clock that moves only when told to.
pub struct ManualClock(watch::Sender<Timestamp>);

impl ManualClock {
    pub fn new(start: Timestamp) -> Self {
        Self(watch::Sender::new(start))
    }

    pub fn advance(&self, duration: Duration) {
        self.0.send_modify(|now| *now += duration);
    }
}

#[async_trait]
impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        *self.0.borrow()
    }

    async fn sleep_until(&self, deadline: Timestamp) {
        self.0.subscribe().wait_for(|now| *now >= deadline).await.expect("the clock outlives its sleepers");
    }
}

pub struct SeededEntropy(Mutex<StdRng>);

impl SeededEntropy {
    pub fn new(seed: u64) -> Self {
        Self(Mutex::new(StdRng::seed_from_u64(seed)))
    }
}

impl Entropy for SeededEntropy {
    fn fill(&self, bytes: &mut [u8]) {
        self.0.lock().expect("filling bytes does not panic").fill_bytes(bytes);
    }
}
