//! Units of measure: UN/ECE Recommendation 20 and 21 codes, and the ways people spell them.

use std::collections::HashMap;
use std::sync::LazyLock;

use rust_decimal::Decimal;
use vouch_documents::fold;

use crate::money::{Calc, calc};

/// What is measured, the unit's size in that measure, and its folded spellings.
///
/// Hours, days and months are separate measures: a billed day has no fixed number of hours.
/// Nor does a package have a fixed number of pieces.
const UNITS: &[(&str, &str, &str)] = &[
    (
        "count",
        "1",
        "c62 h87 ea pce niu nar nmb xpp xun each one pc pcs piece pieces unit units item items st stk stck stuck \
         stueck stuk stuks adet ad u un ud uds unidad unidades unite unites pz pezzo pezzi pieza piezas",
    ),
    ("count", "12", "dzn dozen doz dz dutzend dtz douzaine duzine docena"),
    ("count", "100", "cen hundred"),
    ("count", "144", "gro"),
    ("count", "1000", "mil t3 thousand"),
    ("pair", "1", "pr npr pair pairs paar paire par paio cift"),
    ("mass", "0.001", "mgm mg milligram milligrams"),
    ("mass", "1", "grm g gr gram grams gramm gramme grammes gramo gramos grammo grammi"),
    ("mass", "100", "hgm hg"),
    ("mass", "1000", "kgm kg kgs kilo kilos kilogram kilograms kilogramm kilogramme kilogramo chilogrammo"),
    ("mass", "100000", "dtn dt"),
    ("mass", "1000000", "tne t to ton tons tonne tonnes tonnen tonelada tonnellata"),
    ("mass", "453.59237", "lbr lb lbs pound pounds"),
    ("mass", "28.349523125", "onz oz ounce ounces"),
    ("length", "1", "mmt mm millimetre millimeter"),
    ("length", "10", "cmt cm centimetre centimeter"),
    ("length", "100", "dmt dm"),
    ("length", "1000", "mtr lm m lfm lfdm metre metres meter meters metro metros metri"),
    ("length", "1000000", "kmt ktm km kilometre kilometres kilometer kilometers"),
    ("length", "25.4", "inh in inch inches"),
    ("length", "304.8", "fot ft foot feet"),
    ("length", "914.4", "yrd yd yard yards"),
    ("length", "1609344", "smi mile miles"),
    ("area", "1", "cmk cm2"),
    ("area", "10000", "mtk m2 qm sqm squaremetre squaremeter quadratmeter metrekare"),
    ("area", "100000000", "har h18 ha hectare"),
    ("area", "929.0304", "ftk ft2 sqft"),
    ("volume", "1", "mlt cmq ml cm3 millilitre milliliter"),
    ("volume", "10", "clt cl"),
    ("volume", "100", "dlt dl"),
    ("volume", "1000", "ltr dmq l lt dm3 litre litres liter liters litro litros litri"),
    ("volume", "100000", "hlt hl"),
    ("volume", "1000000", "mtq m3 cbm cubicmetre cubicmeter kubikmeter metrekup"),
    ("volume", "3785.411784", "gll"),
    ("volume", "4546.09", "gli"),
    ("time", "1", "sec s second seconds"),
    ("time", "60", "min minute minutes minuten dakika"),
    ("time", "3600", "hur lh h hr hrs hour hours std stunde stunden heure heures uur hora horas ora ore saat"),
    ("days", "1", "day e49 d days tag tage jour jours dag dagen dia dias giorno giorni gun"),
    ("days", "7", "wee wk week weeks woche wochen semaine semana settimana hafta"),
    ("months", "1", "mon mo month months monat monate mois maand mes meses mese mesi ay"),
    ("months", "3", "qan quarter quartal"),
    ("months", "12", "ann yr year years jahr jahre an annee jaar ano anno yil"),
    ("energy", "1", "whr wh"),
    ("energy", "1000", "kwh"),
    ("energy", "1000000", "mwh"),
    ("energy", "1000000000", "gwh"),
    ("power", "1", "kwt kw"),
    ("power", "1000", "maw mw"),
    ("set", "1", "set sets satz jeu juego takim"),
    ("kit", "1", "kt kit kits"),
    ("lump sum", "1", "ls lumpsum pauschal pauschale psch forfait"),
    ("box", "1", "bx xbx box boxes schachtel boite doos caja scatola kutu"),
    ("carton", "1", "ct xct ctn carton cartons karton koli"),
    ("case", "1", "cs xcs case cases kiste caisse kasa"),
    ("pack", "1", "pk xpk pa xpa pack packs package packet pkg packung paket paquet pak paquete confezione"),
    ("pallet", "1", "pf px xpx pal pallet pallets palette palet"),
    ("roll", "1", "ro xro roll rolls rolle rouleau rol rollo rotolo rulo"),
    ("bag", "1", "bg xbg bag bags beutel sac zak bolsa torba"),
    ("sack", "1", "sa xsa sack sacks cuval"),
    ("bottle", "1", "bo xbo btl bottle bottles fl flasche bouteille fles botella bottiglia sise"),
    ("can", "1", "ca xca can cans dose"),
    ("ream", "1", "rm ream reams ries rame"),
];

/// "Mutually defined", and the ways to leave a cell empty.
const NO_UNIT: [&str; 4] = ["", "zz", "xzz", "na"];

static BY_SPELLING: LazyLock<HashMap<&str, (&str, Decimal)>> = LazyLock::new(|| {
    let sized = UNITS.iter().filter_map(|(measure, size, spellings)| Some((*measure, size.parse().ok()?, spellings)));
    sized.flat_map(|(measure, size, spellings)| spellings.split(' ').map(move |name| (name, (measure, size)))).collect()
});

/// The ratio of two units, kept as a fraction so that 60 minutes are exactly an hour.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conversion {
    from: Decimal,
    to: Decimal,
}

impl Conversion {
    const SAME: Conversion = Conversion { from: Decimal::ONE, to: Decimal::ONE };

    /// `None` only when both sides name a unit and the units measure different things.
    pub fn between(from: Option<&str>, to: Option<&str>) -> Option<Conversion> {
        let Some((from, to)) = from.zip(to) else { return Some(Conversion::SAME) };
        let (from, to) = (fold::compact(from), fold::compact(to));
        if from == to || NO_UNIT.contains(&&*from) || NO_UNIT.contains(&&*to) {
            return Some(Conversion::SAME);
        }
        let (from, to) = (BY_SPELLING.get(&*from)?, BY_SPELLING.get(&*to)?);
        (from.0 == to.0).then_some(Conversion { from: from.1, to: to.1 })
    }

    pub fn apply(self, quantity: Decimal) -> Calc {
        if self.from == self.to { calc(quantity) } else { calc(quantity) * self.from / self.to }
    }
}

pub(crate) fn is_known(spelling: &str) -> bool {
    BY_SPELLING.contains_key(&*fold::compact(spelling))
}
