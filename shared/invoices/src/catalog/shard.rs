//! The stored form of a catalog: shards of about 1 MB that are searched in place.
//!
//! A shard is a format byte, a count, a sorted index of key hashes with the end of each record, and the records.
//! A record is a [`Packed`], and then its product group as text.

use std::collections::HashMap;
use std::ops::Range;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use vouch_documents::{Fault, Position};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::product::KeyKind;
use crate::{Currency, Period, Price, SourceId};

const FORMAT: u8 = 1;
const TARGET_BYTES: usize = 1 << 20;
/// Enough for a new price on each day of five years.
const MAX_PRICES_PER_PRODUCT: usize = 2_000;
const INDEX_ENTRY_BYTES: usize = 20;

#[derive(Debug, thiserror::Error)]
#[error("a compiled catalog is damaged, or has a newer format")]
pub struct DamagedShard;

/// At 128 bits the keys themselves need not be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct KeyHash([u8; 16]);

impl KeyHash {
    /// `supplier` is an index into the catalog's suppliers.
    pub fn new(supplier: usize, kind: KeyKind, key: &str) -> KeyHash {
        KeyHash(xxh3_128_with_seed(key.as_bytes(), (supplier as u64) << 8 | kind as u64).to_be_bytes())
    }

    pub fn shard(self, shards: usize) -> usize {
        (((u128::from_be_bytes(self.0) >> 64) * shards as u128) >> 64) as usize
    }
}

/// A row's price.
pub(crate) struct Listed {
    pub amount: Decimal,
    pub base_quantity: Option<Decimal>,
    pub unit: Option<String>,
    pub currency: Option<Currency>,
    pub min_quantity: Option<Decimal>,
    pub period: Period,
}

impl Listed {
    pub fn cited(self, source_id: SourceId) -> Price {
        let Listed { amount, base_quantity, unit, currency, min_quantity, period } = self;
        Price { amount, base_quantity, unit, currency, min_quantity, period, source_id }
    }
}

/// What a key leads to. Under a coded product's other keys there is only its code.
pub(crate) struct Record {
    pub row: u32,
    pub code: String,
    pub price: Option<Listed>,
    pub group: Option<String>,
}

type Day = (i16, i8, i8);

/// A decimal is its digits and its scale, which takes about four bytes.
#[derive(Serialize, Deserialize)]
struct Packed<'a> {
    row: u32,
    code: &'a str,
    #[serde(borrow)]
    price: Option<PackedPrice<'a>>,
}

#[derive(Serialize, Deserialize)]
struct PackedPrice<'a> {
    numbers: [Option<(i128, u32)>; 3],
    days: [Option<Day>; 2],
    unit: Option<&'a str>,
    currency: Option<&'a str>,
}

impl<'a> PackedPrice<'a> {
    fn pack(price: &'a Listed) -> Self {
        let numbers = [Some(price.amount), price.base_quantity, price.min_quantity];
        PackedPrice {
            numbers: numbers.map(|number| number.map(|number| (number.mantissa(), number.scale()))),
            days: [price.period.from, price.period.to].map(|day| day.map(|day| (day.year(), day.month(), day.day()))),
            unit: price.unit.as_deref(),
            currency: price.currency.as_deref(),
        }
    }

    fn unpack(self) -> Option<Listed> {
        let number = |(digits, scale)| Decimal::try_from_i128_with_scale(digits, scale).ok();
        let date = |(year, month, day): Day| jiff::civil::Date::new(year, month, day).ok();
        let [amount, base_quantity, min_quantity] = self.numbers.map(|packed| packed.and_then(number));
        let [from, to] = self.days.map(|packed| packed.and_then(date));
        let (unit, currency) = (self.unit.map(str::to_owned), self.currency.and_then(Currency::from_code));
        Some(Listed { amount: amount?, base_quantity, unit, currency, min_quantity, period: Period { from, to } })
    }
}

/// Two rows that give one product different prices under the same conditions.
pub(super) struct Conflict {
    pub rows: [u32; 2],
    pub code: String,
}

#[derive(Default)]
pub(super) struct Builder {
    entries: Vec<(KeyHash, Range<u32>)>,
    records: Vec<u8>,
}

impl Builder {
    pub fn add(&mut self, key: KeyHash, row: u32, code: &str, price: Option<&Listed>, group: &str) {
        let start = self.records.len() as u32;
        let packed = Packed { row, code, price: price.map(PackedPrice::pack) };
        self.records = postcard::to_extend(&packed, std::mem::take(&mut self.records)).expect("a vector has room");
        self.records.extend(group.as_bytes());
        self.entries.push((key, start..self.records.len() as u32));
    }

    /// Bounds what one lookup can return. Two codes under one key say all that more would: it is ambiguous.
    fn thin_out(&mut self) -> Result<(), Fault> {
        let Builder { entries, records } = self;
        let (mut group, mut prices, mut codes, mut overflow) = (None, 0, Vec::new(), None);
        entries.retain(|(key, record)| {
            if group.replace(*key) != Some(*key) {
                prices = 0;
                codes.clear();
            }
            let Ok(packed) = postcard::from_bytes::<Packed>(&records[record.start as usize..record.end as usize])
            else {
                return true;
            };
            if packed.price.is_some() {
                prices += 1;
                overflow = overflow.or((prices > MAX_PRICES_PER_PRODUCT).then_some(packed.row));
                return true;
            }
            let code = KeyKind::Code.normalise(packed.code);
            let is_new = codes.len() < 2 && !codes.contains(&code);
            codes.extend(is_new.then_some(code));
            is_new
        });
        let cause = || format!("one product has more than {MAX_PRICES_PER_PRODUCT} prices");
        overflow.map_or(Ok(()), |row| Err(Fault::at(Position::Row(row), cause())))
    }

    fn conflicts(&self) -> Vec<Conflict> {
        let mut conflicts = Vec::new();
        for group in self.entries.chunk_by(|one, other| one.0 == other.0).filter(|group| group.len() > 1) {
            let unpack = |(_, record): &(KeyHash, Range<u32>)| {
                postcard::from_bytes::<Packed>(&self.records[record.start as usize..record.end as usize]).ok()
            };
            let mut first = HashMap::new();
            for Packed { row, code, price } in group.iter().filter_map(unpack) {
                let Some(price) = price.and_then(PackedPrice::unpack) else { continue };
                let each = price.amount.checked_div(price.base_quantity.unwrap_or(Decimal::ONE));
                let conditions =
                    (code, price.period.from, price.period.to, price.min_quantity, price.unit, price.currency);
                let (earlier, amount) = *first.entry(conditions).or_insert((row, each));
                conflicts.extend((amount != each).then(|| Conflict { rows: [earlier, row], code: code.into() }));
            }
        }
        conflicts.sort_by_key(|conflict| conflict.rows);
        conflicts
    }

    pub fn finish(mut self) -> Result<(Vec<Vec<u8>>, Vec<Conflict>), Fault> {
        self.entries.sort_unstable_by_key(|(key, record)| (*key, record.start));
        self.thin_out()?;
        let count = self
            .entries
            .iter()
            .map(|(_, record)| record.len() + INDEX_ENTRY_BYTES)
            .sum::<usize>()
            .div_ceil(TARGET_BYTES);
        let mut rest = &self.entries[..];
        let build = |shard: usize| {
            let entries;
            (entries, rest) = rest.split_at(rest.partition_point(|(key, _)| key.shard(count) == shard));
            let record_bytes: usize = entries.iter().map(|(_, record)| record.len()).sum();
            let mut bytes = Vec::with_capacity(5 + entries.len() * INDEX_ENTRY_BYTES + record_bytes);
            bytes.push(FORMAT);
            bytes.extend((entries.len() as u32).to_le_bytes());
            let mut end = 0;
            for (key, record) in entries {
                end += record.len() as u32;
                bytes.extend(key.0);
                bytes.extend(end.to_le_bytes());
            }
            for (_, record) in entries {
                bytes.extend(&self.records[record.start as usize..record.end as usize]);
            }
            bytes
        };
        Ok(((0..count).map(build).collect(), self.conflicts()))
    }
}

/// The records under `key`, in the order of their rows.
pub(crate) fn search(shard: &[u8], key: KeyHash) -> Result<Vec<Record>, DamagedShard> {
    let found = || {
        let (count, rest) = shard.strip_prefix(&[FORMAT])?.split_first_chunk()?;
        let (index, records) = rest.split_at_checked(u32::from_le_bytes(*count) as usize * INDEX_ENTRY_BYTES)?;
        let index = index.as_chunks::<INDEX_ENTRY_BYTES>().0;
        let end = |at: usize| index[at].last_chunk().map_or(0, |end| u32::from_le_bytes(*end) as usize);
        let first = index.partition_point(|entry| entry[..16] < key.0[..]);
        let read = |at: usize| {
            let (packed, group): (Packed, _) =
                postcard::take_from_bytes(records.get(at.checked_sub(1).map_or(0, end)..end(at))?).ok()?;
            Some(Record {
                group: str::from_utf8(group).ok().filter(|group| !group.is_empty()).map(str::to_owned),
                row: packed.row,
                code: packed.code.into(),
                price: packed.price.and_then(PackedPrice::unpack),
            })
        };
        (first..index.len()).take_while(|at| index[*at][..16] == key.0).map(read).collect::<Option<Vec<_>>>()
    };
    found().ok_or(DamagedShard)
}
