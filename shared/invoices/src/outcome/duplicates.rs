//! Compares a job's invoices with each other, and with those that earlier jobs hold.

use std::collections::HashMap;

use crate::{Checked, Fingerprint};

#[derive(Clone, Copy)]
pub(super) enum Standing<'a> {
    Original,
    CopyOf(&'a Fingerprint),
    Resembles(&'a Fingerprint),
    CorrectedBy(&'a Fingerprint),
}

/// One answer for each invoice. `held` has the holders of each claim key, earliest first.
pub(super) fn standings<'a>(invoices: &'a [Checked], held: &'a HashMap<String, Vec<Fingerprint>>) -> Vec<Standing<'a>> {
    let mut in_job: HashMap<String, Vec<&Fingerprint>> = HashMap::new();
    let mut corrections: HashMap<String, Vec<&Fingerprint>> = HashMap::new();
    let mut standings = Vec::with_capacity(invoices.len());
    for invoice in invoices {
        let Some(own) = &invoice.fingerprint else {
            standings.push(Standing::Original);
            continue;
        };
        let holders =
            |key: &String| held.get(key).into_iter().flatten().chain(in_job.get(key).into_iter().flatten().copied());
        let is_own_file = |other: &Fingerprint| other.document.id == own.document.id;
        let (number_keys, content_key) = (own.number_keys(), own.content_key());

        let namesakes = || number_keys.iter().flat_map(holders);
        let is_checked_again = namesakes().any(|other| is_own_file(other) && own.has_number_of(other));
        if let Some(original) = namesakes().find(|other| !is_checked_again && own.is_copy_of(other)) {
            standings.push(Standing::CopyOf(original));
            continue;
        }
        let mut twins =
            content_key.iter().flat_map(holders).take_while(|other| !is_own_file(other) || own.looks_like(other));
        let twin = twins.find(|other| own.looks_like(other));
        standings.push(twin.map_or(Standing::Original, Standing::Resembles));

        for key in number_keys.into_iter().chain(content_key.filter(|_| twin.is_none())) {
            in_job.entry(key).or_default().push(own);
        }
        if let Some(corrected) = own.corrected_number() {
            [corrected, own.normal_number()].into_iter().for_each(|key| corrections.entry(key).or_default().push(own));
        }
    }

    for (invoice, standing) in invoices.iter().zip(&mut standings).filter(|_| !corrections.is_empty()) {
        let Some(own) = invoice.fingerprint.as_ref().filter(|_| !matches!(standing, Standing::CopyOf(_))) else {
            continue;
        };
        if let Some(correction) =
            corrections.get(&own.normal_number()).into_iter().flatten().find(|other| other.replaces(own))
        {
            *standing = Standing::CorrectedBy(correction);
        }
    }
    standings
}
