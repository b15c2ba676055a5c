//! What was agreed, and with whom.

use std::collections::{BTreeSet, HashMap};

use jiff::civil::Date;
use vouch_documents::Fault;

use crate::party::Identity;
use crate::{CatalogHeader, CatalogSupplier, Contract, InputError, Invoice};

/// The contracts and catalogs of one job.
pub struct Terms {
    pub(crate) contracts: Vec<Contract>,
    pub(crate) catalogs: Vec<CatalogHeader>,
    contract_parties: Directory<usize>,
    catalog_parties: Directory<Section>,
    /// Catalog rows that name no supplier.
    general: Vec<Section>,
}

/// One supplier's rows in one catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Section {
    pub catalog: usize,
    pub supplier: usize,
}

/// Finds what belongs to a party, by any of its names and tax ids.
struct Directory<T> {
    entries: Vec<(Identity, T)>,
    by_handle: HashMap<String, Vec<usize>>,
}

impl<T: Copy> Directory<T> {
    fn new(entries: Vec<(Identity, T)>) -> Self {
        let mut by_handle: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, (identity, _)) in entries.iter().enumerate() {
            identity.handles().for_each(|handle| by_handle.entry(handle.to_owned()).or_default().push(index));
        }
        Directory { entries, by_handle }
    }

    fn find(&self, party: &Identity) -> Vec<T> {
        let near: BTreeSet<&usize> =
            party.handles().filter_map(|handle| self.by_handle.get(handle)).flatten().collect();
        let entries = near.into_iter().map(|index| &self.entries[*index]);
        entries.filter(|(identity, _)| identity.is_same(party)).map(|(_, value)| *value).collect()
    }
}

/// The terms that concern one invoice's supplier.
pub(crate) struct Supplier<'a> {
    terms: &'a Terms,
    /// With the names and ids that its contracts add.
    pub identity: Identity,
    pub name: String,
    pub contracts: Vec<&'a Contract>,
    pub sections: Vec<Section>,
}

impl Terms {
    /// Fails if it cannot be told which of a supplier's contracts applies.
    pub fn new(contracts: Vec<Contract>, catalogs: Vec<CatalogHeader>) -> Result<Terms, InputError> {
        let contract_parties = Directory::new(contracts.iter().map(|c| c.supplier.identity()).zip(0..).collect());
        for (identity, index) in &contract_parties.entries {
            let contract = &contracts[*index];
            let earlier = contract_parties.find(identity).into_iter().filter(|other| other < index);
            if let Some(rival) = earlier.map(|other| &contracts[other]).find(|c| c.period.from == contract.period.from)
            {
                let cause = format!(
                    "{} is with the same supplier and starts on the same day; give the newer one a later valid_from",
                    rival.document.id
                );
                return Err(InputError::new(&contract.document, Fault::new(cause)));
            }
        }
        let (mut named, mut general) = (Vec::new(), Vec::new());
        for (catalog, header) in catalogs.iter().enumerate() {
            for (supplier, CatalogSupplier { party, .. }) in header.suppliers.iter().enumerate() {
                match party.is_empty() {
                    true => general.push(Section { catalog, supplier }),
                    false => named.push((party.identity(), Section { catalog, supplier })),
                }
            }
        }
        Ok(Terms { contracts, catalogs, contract_parties, catalog_parties: Directory::new(named), general })
    }

    pub(crate) fn supplier_of(&self, invoice: &Invoice) -> Supplier<'_> {
        let party = invoice.supplying_party();
        let mut identity = party.identity();
        for index in self.contract_parties.find(&identity) {
            identity.absorb(&self.contract_parties.entries[index].0);
        }
        // Again, because one contract's alias may be the name in another.
        let contracts: Vec<_> =
            self.contract_parties.find(&identity).into_iter().map(|at| &self.contracts[at]).collect();
        let own = self.catalog_parties.find(&identity);
        let name = contracts.first().map_or(&party, |contract| &contract.supplier).label();
        Supplier {
            terms: self,
            identity,
            name: name.unwrap_or("an unnamed supplier").to_owned(),
            contracts,
            sections: if own.is_empty() { self.general.clone() } else { own },
        }
    }
}

impl<'a> Supplier<'a> {
    /// Of contracts that overlap, the one that starts last.
    pub fn contract_on(&self, date: Option<Date>) -> Option<&'a Contract> {
        let in_force = self.contracts.iter().copied().filter(|contract| contract.period.contains(date));
        in_force.max_by_key(|contract| contract.period.from)
    }

    pub fn has_prices(&self) -> bool {
        !self.sections.is_empty() || self.contracts.iter().any(|contract| !contract.prices.is_empty())
    }

    pub fn catalogs(&self) -> impl Iterator<Item = (&'a CatalogHeader, &'a CatalogSupplier)> {
        self.sections.iter().map(|section| {
            let header = &self.terms.catalogs[section.catalog];
            (header, &header.suppliers[section.supplier])
        })
    }
}
