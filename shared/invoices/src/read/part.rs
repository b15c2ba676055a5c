//! The repeated parts of an invoice, and how paths and source ids name them.

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Line,
    Allowance,
    Charge,
    Tax,
    Rate,
}

impl Part {
    const ALL: [Part; 5] = [Part::Line, Part::Allowance, Part::Charge, Part::Tax, Part::Rate];

    /// Its name in a source id, and the name of its list in the invoice.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Part::Line => ("line", "items"),
            Part::Allowance => ("allowance", "allowances"),
            Part::Charge => ("charge", "charges"),
            Part::Tax => ("tax", "taxes"),
            Part::Rate => ("rate", "exchange_rates"),
        }
    }

    pub fn fragment(self, index: usize) -> String {
        format!("{}={}", self.names().0, index + 1)
    }

    pub fn path(self, index: usize, field: &str) -> String {
        format!("{}[{index}].{field}", self.names().1)
    }

    /// The path that a fragment names: `items[0].quantity` for `line=1&field=quantity`, and `items[0].` for `line=1`.
    pub fn path_in(fragment: &str) -> Option<String> {
        let pairs = || fragment.split('&').filter_map(|pair| pair.split_once('='));
        let field = pairs().find(|(key, _)| *key == "field").map_or("", |(_, field)| field);
        let (name, number) = pairs().next()?;
        match Part::ALL.into_iter().find(|part| part.names().0 == name) {
            Some(part) => Some(part.path(number.parse::<usize>().ok()?.checked_sub(1)?, field)),
            None => (name == "field").then(|| field.to_owned()),
        }
    }
}
