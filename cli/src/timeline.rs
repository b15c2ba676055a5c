//! Draws where a job's time and money went.

use anyhow::Result;
use vouch_core::Activity;
use vouch_jobs::timeline::{Phase, Timeline};

use crate::output::{self, or_blank};

const WIDTH: usize = 32;

fn duration(milliseconds: f64) -> String {
    let units = [(86_400_000.0, "d"), (3_600_000.0, "h"), (60_000.0, "min"), (1_000.0, "s")];
    let (size, unit) = units.into_iter().find(|(size, _)| milliseconds >= *size).unwrap_or((1.0, "ms"));
    format!("{:.1} {unit}", milliseconds / size)
}

pub fn draw(Timeline { started_at, ended_at, phases }: &Timeline) -> Result<()> {
    let whole = ended_at.duration_since(*started_at).as_secs_f64().max(f64::MIN_POSITIVE);
    let column = |at: jiff::Timestamp| {
        ((at.duration_since(*started_at).as_secs_f64() / whole * WIDTH as f64) as usize).min(WIDTH - 1)
    };
    let row = |phase: &Phase| {
        let ink = if matches!(phase.activity, Activity::Queued | Activity::Backoff | Activity::Review) {
            '░'
        } else {
            '█'
        };
        let span = column(phase.started_at)..=column(phase.ended_at);
        let kind = if phase.activity == Activity::Step {
            String::new()
        } else {
            output::name(&phase.activity).replace('_', " ")
        };
        [
            format!("{kind} {}", phase.name).trim().to_owned(),
            (0..WIDTH).map(|at| if span.contains(&at) { ink } else { '·' }).collect(),
            phase.count.to_string(),
            duration(phase.milliseconds),
            or_blank(Some(phase.tokens).filter(|tokens| *tokens > 0)),
            or_blank(Some(phase.cost_usd).filter(|cost| !cost.is_zero())),
        ]
    };
    let heading = format!(">{:WIDTH$}", format!("{} in all", duration(whole * 1000.0)));
    output::table(["what", &heading, ">times", ">time", ">tokens", ">usd"], phases.iter().map(row))
}
