use std::fmt;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vouch_documents::fold;

use crate::money::Precision;

/// An ISO 4217 code, in upper case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct Currency(String);

const CODES: &str = "AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN \
    BZD CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ \
    GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD \
    LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR \
    PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY \
    TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG";

const SIGNS: &[(&str, &[&str])] = &[
    ("EUR", &["€", "euro", "euros", "avro"]),
    ("USD", &["$", "us$"]),
    ("GBP", &["£"]),
    ("TRY", &["₺", "tl"]),
    ("CHF", &["fr", "sfr"]),
    ("PLN", &["zł"]),
    ("CZK", &["kc"]),
    ("HUF", &["ft"]),
    ("INR", &["₹"]),
    ("JPY", &["¥"]),
    ("KRW", &["₩"]),
];

/// Signs that several currencies share.
const SHARED_SIGNS: [&str; 3] = ["$", "¥", "kr"];

/// What a word or sign beside a price says about its currency.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum CurrencyMark {
    Certain(Currency),
    /// A shared sign, with the currency that it means when nothing else is said.
    Shared(Option<Currency>),
}

impl CurrencyMark {
    pub fn parse(text: &str) -> Option<CurrencyMark> {
        let text = fold::letters(text.trim().trim_end_matches('.'));
        if let Some(currency) = Currency::from_code(&text).filter(|currency| CODES.contains(currency.as_str())) {
            return Some(CurrencyMark::Certain(currency));
        }
        let sign = text;
        let usual = SIGNS.iter().find(|(_, signs)| signs.contains(&&*sign)).map(|(code, _)| Currency((*code).into()));
        if SHARED_SIGNS.contains(&&*sign) { Some(CurrencyMark::Shared(usual)) } else { usual.map(Self::Certain) }
    }

    /// The code or the sign in `text` that may stand for `currency`, a certain one first.
    pub fn naming(text: &str, currency: &Currency) -> Option<CurrencyMark> {
        let words = text.split(|c: char| c.is_whitespace() || c.is_ascii_digit() || "(),:;".contains(c));
        let marks = words.filter_map(|word| CurrencyMark::parse(word.trim_matches(['.', '-'])));
        let fitting = marks.filter(|mark| !matches!(mark, CurrencyMark::Certain(other) if other != currency));
        fitting.min_by_key(|mark| matches!(mark, CurrencyMark::Shared(_)))
    }

    pub fn currency(self) -> Option<Currency> {
        match self {
            CurrencyMark::Certain(currency) => Some(currency),
            CurrencyMark::Shared(usual) => usual,
        }
    }

    /// Takes a currency off either end of an amount: `€ 12,50`, `12.50 EUR`.
    pub fn split(amount: &str) -> (&str, Option<CurrencyMark>) {
        let is_mark = |c: char| !c.is_numeric() && !matches!(c, ',' | '-' | '−' | '–' | '+' | '(' | ')');
        let is_prefix = |c: char| is_mark(c) && c != '.';
        let (after_prefix, before_suffix) = (amount.trim_start_matches(is_prefix), amount.trim_end_matches(is_mark));
        let (number, mark) = if after_prefix.len() < amount.len() {
            let prefix = &amount[..amount.len() - after_prefix.len()];
            // The point belongs to an abbreviation in `Fr. 12`, and to the number in `$.12`.
            let abbreviated = after_prefix.strip_prefix('.').filter(|_| prefix.ends_with(char::is_lowercase));
            (abbreviated.unwrap_or(after_prefix), prefix)
        } else {
            (before_suffix, &amount[before_suffix.len()..])
        };
        match Some(mark).filter(|mark| !mark.is_empty()).and_then(CurrencyMark::parse) {
            Some(mark) => (number.trim(), Some(mark)),
            None => (amount, None),
        }
    }
}

impl Currency {
    /// Any three letters, so that an old or a new code still reads.
    pub fn from_code(code: &str) -> Option<Currency> {
        (code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_alphabetic()))
            .then(|| Currency(code.to_ascii_uppercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Where cents are no longer in use, tax is often rounded to this.
    pub(crate) fn smallest_coin(currency: Option<&Currency>) -> Decimal {
        match currency.map(Currency::as_str) {
            Some("CZK" | "DKK" | "HUF" | "IDR" | "INR" | "NOK" | "SEK" | "TWD") => Decimal::ONE,
            Some("CHF") => Decimal::new(5, 2),
            _ => Currency::precision(currency).step(),
        }
    }

    pub(crate) fn precision(currency: Option<&Currency>) -> Precision {
        Precision(match currency.map(Currency::as_str) {
            Some(
                "BIF" | "CLP" | "DJF" | "GNF" | "ISK" | "JPY" | "KMF" | "KRW" | "PYG" | "RWF" | "UGX" | "VND" | "VUV"
                | "XAF" | "XOF" | "XPF",
            ) => 0,
            Some("BHD" | "IQD" | "JOD" | "KWD" | "LYD" | "OMR" | "TND") => 3,
            _ => 2,
        })
    }
}

impl std::ops::Deref for Currency {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
