//! Compares a job's invoices with each other, and with those that earlier jobs hold.

use std::collections::HashMap;

use crate::{Checked, Fingerprint};

#[derive(Clone, Copy)]
pub(super) enum Standing<'a> {
    Original,
    CopyOf(&'a Fingerprint),
    Resembles(&'a Fingerprint),
    CorrectedBy(&'a Fingerprint),
    /// The PDF or scan of an XML invoice in the same job.
    ViewOf(&'a Fingerprint),
}

impl Standing<'_> {
    /// Whether the invoice is checked, and adds to the spend.
    pub fn counts(self) -> bool {
        matches!(self, Standing::Original | Standing::Resembles(_))
    }
}

/// For each invoice, the XML that it shows. The name on a page may differ from the legal one, so that is not compared.
fn views(invoices: &[Checked]) -> Vec<Option<&Fingerprint>> {
    let key = |invoice: &Checked, is_xml| {
        let (own, rendition) =
            (invoice.fingerprint.as_ref()?, invoice.rendition.filter(|rendition| rendition.is_xml == is_xml)?);
        Some((own.normal_number(), own.date, rendition.total))
    };
    if invoices.iter().all(|invoice| invoice.rendition.is_none_or(|rendition| rendition.is_xml)) {
        return vec![None; invoices.len()];
    }
    let mut unshown: HashMap<_, &Fingerprint> =
        invoices.iter().rev().filter_map(|invoice| key(invoice, true).zip(invoice.fingerprint.as_ref())).collect();
    invoices.iter().map(|invoice| unshown.remove(&key(invoice, false)?)).collect()
}

/// One answer for each invoice. `held` has the holders of each claim key, earliest first.
pub(super) fn standings<'a>(invoices: &'a [Checked], held: &'a HashMap<String, Vec<Fingerprint>>) -> Vec<Standing<'a>> {
    let mut in_job: HashMap<String, Vec<&Fingerprint>> = HashMap::new();
    let mut corrections: HashMap<String, Vec<&Fingerprint>> = HashMap::new();
    let mut standings = Vec::with_capacity(invoices.len());
    for (invoice, shown) in invoices.iter().zip(views(invoices)) {
        let Some(own) = invoice.fingerprint.as_ref().filter(|_| shown.is_none()) else {
            standings.push(shown.map_or(Standing::Original, Standing::ViewOf));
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
        let Some(own) =
            invoice.fingerprint.as_ref().filter(|_| !matches!(standing, Standing::CopyOf(_) | Standing::ViewOf(_)))
        else {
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
