//! Runs the real engine, runner and store under a seeded schedule of faults and races, and checks the invariants.
//!
//! `VOUCH_SEEDS=10000` runs more seeds, and `VOUCH_FIRST_SEED` says where to begin.

mod actors;
mod invariants;
mod scheduler;
mod world;

use std::{collections::BTreeMap, env, thread};

use crate::world::Sabotage;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// What happened, by name, or the invariant that broke.
fn simulate(seed: u64, sabotage: Sabotage) -> Result<BTreeMap<String, u32>, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime
        .block_on(tokio::task::unconstrained(scheduler::run(seed, sabotage)))
        .map_err(|broken| format!("seed {seed}: {broken}"))
}

#[test]
fn no_schedule_of_faults_breaks_an_invariant() {
    const THREADS: u64 = 4;
    let (first, count) = (setting("VOUCH_FIRST_SEED", 0), setting("VOUCH_SEEDS", 300));
    let share = move |offset| {
        (first + offset..first + count).step_by(THREADS as usize).map(|seed| simulate(seed, Sabotage::None))
    };
    let threads: Vec<_> =
        (0..THREADS).map(|offset| thread::spawn(move || share(offset).collect::<Result<Vec<_>, _>>())).collect();
    let mut happened: BTreeMap<String, u32> = BTreeMap::new();
    for (name, times) in threads.into_iter().flat_map(|thread| thread.join().unwrap().unwrap()).flatten() {
        *happened.entry(name).or_default() += times;
    }
    println!("{count} seeds: {happened:#?}");
    let expected = [
        "crash before a write",
        "crash after a write",
        "ambiguous write",
        "duplicate message",
        "lost message",
        "running to cancelling",
        "waiting_for_review to cancelling",
        "waiting_for_review to running",
        "failed to queued",
        "running to completed",
    ];
    assert!(
        count < 300 || expected.iter().all(|name| happened.contains_key(*name)),
        "the simulation has lost its reach"
    );
}

#[test]
fn a_seed_always_does_the_same() {
    for seed in 0..20 {
        assert_eq!(simulate(seed, Sabotage::None), simulate(seed, Sabotage::None));
    }
}

#[test]
fn planted_bugs_are_caught() {
    for (bug, symptom) in
        [(Sabotage::NoFence, "invariant 2"), (Sabotage::LateOutbox, "invariant 3"), (Sabotage::NoAlarms, "invariant 7")]
    {
        let broken = (0..300).find_map(|seed| simulate(seed, bug).err()).unwrap_or_default();
        assert!(broken.contains(symptom), "{bug:?}: {broken}");
    }
}
