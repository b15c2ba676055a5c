use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard},
};

use async_trait::async_trait;
use serde_json::value::RawValue;
use vouch_core::{
    Budget, Digest, Spend, StoreError,
    ports::{Call, Meter},
};

/// A meter for one run of a command that stores nothing.
pub struct LocalMeter {
    limits: Spend,
    state: Mutex<(Spend, HashMap<Digest, Box<RawValue>>)>,
}

impl LocalMeter {
    pub fn new(budget: &Budget) -> Self {
        Self { limits: budget.limits(), state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, (Spend, HashMap<Digest, Box<RawValue>>)> {
        self.state.lock().expect("counting does not panic")
    }

    pub fn spent(&self) -> Spend {
        self.state().0
    }
}

#[async_trait]
impl Meter for LocalMeter {
    async fn recall(&self, call: &Digest) -> Result<Option<Box<RawValue>>, StoreError> {
        Ok(self.state().1.get(call).cloned())
    }

    async fn reserve(&self, most: Spend) -> Result<Result<(), &'static str>, StoreError> {
        let spent = &mut self.state().0;
        Ok(spent.passes(most, self.limits).map_or_else(
            || {
                *spent = *spent + most;
                Ok(())
            },
            Err,
        ))
    }

    async fn settle(&self, call: Call<'_>, answer: Option<(&Digest, Box<RawValue>)>) -> Result<(), StoreError> {
        let (spent, answers) = &mut *self.state();
        *spent = *spent + call.used - call.reserved;
        answers.extend(answer.map(|(call, json)| (call.clone(), json)));
        Ok(())
    }
}
