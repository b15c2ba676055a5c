//! Finds a catalog's header row, and what each of its columns means.

use std::collections::HashMap;
use std::sync::LazyLock;

use vouch_documents::table::{Row, Rows, SEPARATORS};
use vouch_documents::{Fault, fold, quote};

use crate::currency::CurrencyMark;
use crate::unit;

/// How many rows of titles and notes may stand above the header.
const MOST_TITLE_ROWS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Column {
    Code,
    BuyerCode,
    Gtin,
    Description,
    Price,
    Currency,
    Unit,
    BaseQuantity,
    MinQuantity,
    ValidFrom,
    ValidTo,
    Group,
    Supplier,
    SupplierId,
}

/// Folded headers without spaces. Where a file has several for one column, the earliest here wins.
const HEADERS: &[(Column, &str)] = &[
    (
        Column::Code,
        "productcode sellercode sellerscode selleritemid suppliersku supplieritemcode supplierpartnumber vendorsku \
         itemcode articlecode sku productno productnumber productnr productid itemno itemnumber itemnr itemid partno \
         partnumber articleno articlenumber catalognumber catalogno stockcode artikelnummer artikelnr artnr artno \
         produktnummer produktnr produktcode materialnummer bestellnummer bestellnr artikelcode codearticle \
         codeproduit refarticle referencearticle referenceproduit codigoproducto codigodeproducto codigoarticulo \
         codigodearticulo codicearticolo codiceprodotto urunkodu stokkodu malzemekodu malkodu code codigo codice kod \
         kodu reference referencia ref",
    ),
    (Column::BuyerCode, "buyercode buyerscode buyeritemid buyersku ourcode internalcode kundenartikelnummer alicikodu"),
    (Column::Gtin, "gtin ean ean13 gtin13 gtin14 eancode gtinean eangtin upc barcode barkod codebarres codigodebarras"),
    (
        Column::Description,
        "productname itemname articlename description productdescription itemdescription bezeichnung \
         artikelbezeichnung produktbezeichnung produktname artikelname kurztext beschreibung designation libelle \
         omschrijving artikelomschrijving productnaam descripcion descrizione urunadi malzemeadi stokadi malhizmet \
         aciklama urunaciklamasi name naam nom nombre nome product item article service artikel produkt produit \
         producto articulo prodotto articolo urun",
    ),
    (
        Column::Currency,
        "currency currencycode pricecurrency curr cur ccy wahrung waehrung devise monnaie valuta munteenheid moneda \
         divisa parabirimi doviz dovizcinsi",
    ),
    (
        Column::Unit,
        "unit uom unitofmeasure unitcode units einheit mengeneinheit me unite unitedemesure eenheid unidad \
         unidaddemedida unita unitadimisura um birim birimi olcubirimi",
    ),
    (
        Column::BaseQuantity,
        "basequantity pricebasequantity pricebaseqty baseqty pricebase pricebasis pricequantity priceunit per \
         preiseinheit pe preisbasis basismenge preismenge quantitedebase unitedeprix prijseenheid cantidadbase \
         quantitabase bazmiktar fiyatbirimi",
    ),
    (Column::MinQuantity, "minquantity minqty fromquantity quantityfrom tierquantity staffelmenge abmenge staffel"),
    (
        Column::ValidFrom,
        "validfrom validfromdate effectivefrom effectivedate startdate validitystart pricevalidfrom datefrom from \
         start gultigab gueltigab gultigvon gueltigvon valabledu valableapartirdu validedu datededebut geldigvanaf \
         geldigvan validodesde fechainicio fechadeinicio validodal datainizio gecerlilikbaslangici \
         gecerlilikbaslangic baslangictarihi baslangic",
    ),
    (
        Column::ValidTo,
        "validto validuntil validthrough validtodate effectiveto enddate validityend pricevalidto expirydate expires \
         dateto to until end gultigbis gueltigbis valableau valablejusquau valideau datedefin geldigtot validohasta \
         fechafin fechadefin validoal validofinoal datafine gecerlilikbitisi gecerlilikbitis bitistarihi bitis",
    ),
    (
        Column::Group,
        "productgroup productcategory commoditygroup itemgroup materialgroup warengruppe produktgruppe artikelgruppe \
         groupedeproduits famille productgroep artikelgroep grupodeproductos familia gruppoprodotti urungrubu category \
         kategorie categorie categoria kategori group gruppe groupe groep grupo gruppo grup",
    ),
    (
        Column::Supplier,
        "supplier suppliername vendor vendorname seller sellername lieferant lieferantenname kreditor fournisseur \
         leverancier proveedor fornitore tedarikci tedarikciadi satici",
    ),
    (
        Column::SupplierId,
        "suppliertaxid suppliervatid suppliervat suppliervatnumber vendortaxid taxid vatid vatnumber ustid ustidnr \
         numerodetva btwnummer nif cif partitaiva vkn vergino supplierid vendorid",
    ),
];

static BY_HEADER: LazyLock<HashMap<&str, (Column, usize)>> = LazyLock::new(|| {
    let ranked = |(column, headers): &(Column, &'static str)| {
        let column = *column;
        headers.split(' ').enumerate().map(move |(rank, header)| (header, (column, rank)))
    };
    HEADERS.iter().flat_map(ranked).collect()
});

/// Under these stand codes or names, so they serve as codes too where no other column does.
const CODE_OR_NAME: &str = "product article artikel produkt produit producto articulo prodotto articolo urun";

const HOW_TO_CHOOSE: &str = "choose it with --price-column, or with price_column when uploading";
const PRICE_STEMS: [&str; 7] = ["price", "preis", "prix", "prijs", "precio", "prezzo", "fiyat"];
/// These name the price only where no column has one of the stems.
const LOOSE_PRICE_WORDS: [&str; 11] =
    ["cost", "unitcost", "rate", "tarif", "tarifa", "amount", "net", "netto", "ek", "pu", "betrag"];
/// With one of these, a column is about a price and does not hold it.
const ABOUT_PRICES: [&str; 16] = [
    "group", "gruppe", "date", "datum", "type", "code", "id", "total", "gesamt", "change", "discount", "exchange",
    "taxrate", "vatrate", "liste", "note",
];
const WITH_TAX: [&str; 10] =
    ["gross", "brutto", "incl", "inc", "including", "inkl", "ttc", "dahil", "incluido", "inclusa"];

/// What the header of the price column says about every price: `Price per 100 kg (EUR)`.
#[derive(Default)]
pub(super) struct PriceNotes {
    pub currency: Option<CurrencyMark>,
    pub per: String,
}

pub(super) struct Header {
    pub separator: u8,
    pub row: u32,
    pub titles: Vec<String>,
    pub notes: PriceNotes,
    columns: [Option<usize>; Column::SupplierId as usize + 1],
}

pub(super) enum NoHeader {
    /// The table is no price list.
    Missing(Fault),
    /// It has prices, but which are the agreed ones is for the user to say.
    Unclear(Fault),
}

impl Header {
    pub fn find(text: &str, price_column: Option<&str>) -> Result<Header, NoHeader> {
        Header::search(text, price_column).1
    }

    pub fn separator_of(text: &str) -> u8 {
        Header::search(text, None).0
    }

    fn search(text: &str, price_column: Option<&str>) -> (u8, Result<Header, NoHeader>) {
        let (mut best, mut best_score) = ((b',', Err(NoHeader::Missing(Fault::new("there is no header row")))), None);
        for separator in SEPARATORS {
            let mut rows = Rows::new(text, separator);
            for _ in 0..=MOST_TITLE_ROWS {
                let Ok(Some(row)) = rows.next_row() else { break };
                let (known, header) = Header::read(row, separator, price_column);
                let is_usable = header.is_ok();
                if Some((is_usable, known)) > best_score {
                    (best, best_score) = ((separator, header), Some((is_usable, known)));
                }
                if is_usable {
                    break;
                }
            }
        }
        best
    }

    /// How many of the row's cells are known headers, and the header that it would make.
    fn read(row: &Row, separator: u8, price_column: Option<&str>) -> (usize, Result<Header, NoHeader>) {
        let titles: Vec<String> = row.cells().map(str::to_owned).collect();
        let mut header = Header { separator, row: row.number, titles, notes: Default::default(), columns: [None; _] };
        let (mut named, mut others) = (Vec::new(), Vec::new());
        for (index, title) in header.titles.iter().enumerate() {
            let without_remark = title.split(['(', '[']).next().unwrap_or_default();
            match BY_HEADER.get(&*fold::compact(without_remark)) {
                Some((column, rank)) => named.push((*rank, index, *column)),
                None => others.push(index),
            }
        }
        named.sort_by_key(|(rank, index, _)| (*rank, *index));
        for (_, index, column) in &named {
            header.columns[*column as usize].get_or_insert(*index);
        }
        // Beside a description, `item` is as often a position as a code.
        let may_hold_codes = |index: &usize| match &*fold::compact(&header.titles[*index]) {
            "item" => header.columns[Column::Description as usize] == Some(*index),
            title => CODE_OR_NAME.split(' ').any(|vague| vague == title),
        };
        let vague = named.iter().map(|(_, index, _)| *index).find(may_hold_codes);
        header.columns[Column::Code as usize] = header.columns[Column::Code as usize].or(vague);
        let price =
            price_column.map_or_else(|| header.choose_price(row, &others), |name| header.named_price(row, name));
        let known = named.len() + usize::from(price.is_ok());
        let checked = price.and_then(|price| {
            header.columns[Column::Price as usize] = Some(price);
            header.notes = PriceNotes::of(&header.titles[price]);
            if [Column::Code, Column::Description, Column::Gtin].iter().all(|column| !header.has(*column)) {
                return Err(header.missing(row, "product code or description", "product_code or description"));
            }
            Ok(header)
        });
        (known, checked)
    }

    fn named_price(&self, row: &Row, name: &str) -> Result<usize, NoHeader> {
        let having = |same: &dyn Fn(&str) -> String| {
            (0..self.titles.len()).filter(|index| same(&self.titles[*index]) == same(name)).collect::<Vec<_>>()
        };
        match (&having(&fold::letters)[..], &having(&fold::compact)[..]) {
            ([only], _) | (_, [only]) => Ok(*only),
            (_, []) => Err(NoHeader::Missing(row.fault(format!(
                "{} {} among {}",
                super::NO_SUCH_COLUMN,
                quote(name),
                self.list(0..self.titles.len().min(20))
            )))),
            _ => Err(NoHeader::Unclear(row.fault(format!("several columns are named {}", quote(name))))),
        }
    }

    fn choose_price(&self, row: &Row, among: &[usize]) -> Result<usize, NoHeader> {
        let having = |is_price: &dyn Fn(&str) -> bool| -> Vec<usize> {
            let fits = |index: &usize| {
                let title = &self.titles[*index];
                let is_about = |word: &str| ABOUT_PRICES.contains(&word);
                let words = fold::words(title);
                words.iter().any(|word| is_price(word))
                    && !words.iter().any(|word| is_about(word))
                    && !is_about(&fold::compact(title))
                    && !title.contains('%')
            };
            among.iter().copied().filter(fits).collect()
        };
        let mut candidates = having(&|word| PRICE_STEMS.iter().any(|stem| word.contains(stem)));
        if candidates.is_empty() {
            candidates = having(&|word| LOOSE_PRICE_WORDS.contains(&word));
        }
        let includes_tax = |index: &usize| {
            let says_so = |word: &String| WITH_TAX.contains(&&**word) || word.starts_with("brutto");
            fold::words(&self.titles[*index]).iter().any(says_so)
        };
        let (gross, net): (Vec<usize>, Vec<usize>) = candidates.into_iter().partition(includes_tax);
        let exact: Vec<usize> =
            net.iter().copied().filter(|index| fold::compact(&self.titles[*index]) == "unitprice").collect();
        match (&net[..], &exact[..]) {
            ([only], _) | (_, [only]) => Ok(*only),
            ([], _) if gross.is_empty() => Err(self.missing(row, "price", "unit_price")),
            ([], _) => Err(NoHeader::Unclear(row.fault(format!(
                "the price column {} seems to include tax; if it does not, {HOW_TO_CHOOSE}",
                self.list(gross)
            )))),
            _ => Err(NoHeader::Unclear(
                row.fault(format!("the price column is ambiguous: {}; {HOW_TO_CHOOSE}", self.list(net))),
            )),
        }
    }

    fn missing(&self, row: &Row, what: &str, name: &str) -> NoHeader {
        let titles = self.list(0..self.titles.len().min(20));
        NoHeader::Missing(row.fault(format!("there is no {what} column among {titles}; name it {name}")))
    }

    pub fn is_repeated_in(&self, row: &Row) -> bool {
        self.columns[Column::Price as usize].is_some_and(|price| row.cell(price) == self.titles[price])
    }

    fn list(&self, columns: impl IntoIterator<Item = usize>) -> String {
        columns.into_iter().map(|index| quote(&self.titles[index])).collect::<Vec<_>>().join(", ")
    }

    pub fn has(&self, column: Column) -> bool {
        self.columns[column as usize].is_some()
    }

    /// Empty if there is no such column.
    pub fn cell<'a>(&self, row: &'a Row, column: Column) -> &'a str {
        self.columns[column as usize].map_or("", |index| row.cell(index))
    }

    /// `cause` ends a sentence that begins with the cell's value.
    pub fn fault(&self, row: &Row, column: Column, cause: impl std::fmt::Display) -> Fault {
        let title = self.list(self.columns[column as usize]);
        row.fault(format!("{} in the column {title} {cause}", quote(self.cell(row, column))))
    }
}

impl PriceNotes {
    fn of(title: &str) -> PriceNotes {
        let tokens = title.split(|c: char| c.is_whitespace() || "()[]_/,".contains(c));
        // `per ft` is no forint, and `all` no lek.
        let is_plain_word = |token: &&str| unit::is_known(token) || ["all", "top"].contains(&&*token.to_lowercase());
        let currency = tokens.filter(|token| !is_plain_word(token)).find_map(CurrencyMark::parse);
        let words = fold::words(&title.replace('/', " per "));
        let after_per = words.iter().skip_while(|word| !["per", "pro", "je", "par", "por"].contains(&word.as_str()));
        let is_measure = |word: &&String| word.bytes().all(|byte| byte.is_ascii_digit()) || unit::is_known(word);
        // `per unit` means whatever unit the product is sold in.
        let measure = after_per.skip(1).take(2).take_while(is_measure).filter(|word| !word.starts_with("unit"));
        PriceNotes { currency, per: measure.cloned().collect::<Vec<_>>().join(" ") }
    }
}
