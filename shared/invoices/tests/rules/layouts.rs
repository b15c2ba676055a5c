//! Invoices that only their layout explains. Plain text goes through the same reader as a PDF's words.

use proptest::prelude::*;
use vouch_invoices::{DocumentType, SourceKind, locate, read_invoice};

use crate::support::*;

const ENGLISH: &str = "\
Beta Ltd                              Invoice no:  B-17
1 Mill Lane                           Date:        2 March 2026

Code     Description              Qty     Unit price       Amount
A        Anchor, galvanised,     3960           0.25       990.00
         for outdoor use
00123    Bolt                     704           2.00     1,408.00

                                   Subtotal              2,398.00
                                   VAT 20%                 479.60
                                   Total                £2,877.60
";

#[test]
fn wrapped_descriptions_stay_one_row_and_close_rows_stay_two() {
    assert_eq!(
        verified(ENGLISH),
        "B-17 2026-03-02 Beta Ltd GBP | A 3960 0.25 990.00 | 00123 704 2.00 1408.00 | 2398.00 479.60 2877.60"
    );
    let invoice = read_invoice(&document("a"), &plain(ENGLISH)).invoice.unwrap();
    assert_eq!(invoice.items[0].description.as_deref(), Some("Anchor, galvanised, for outdoor use"));
    for (fragment, row) in [("field=grand_total", 11), ("line=2&field=quantity", 7), ("line=2", 7)] {
        assert_eq!(locate(SourceKind::Invoice, &plain(ENGLISH), fragment).unwrap().line, Some(row));
    }
}

#[test]
fn each_language_has_its_labels_numbers_and_dates() {
    let cases = [
        [
            "Rechnungsnummer",
            "Datum",
            "3. März 2026",
            "Bezeichnung",
            "Menge",
            "Einzelpreis",
            "Betrag",
            "1.234,56",
            "Nettobetrag",
            "MwSt. 10%",
            "Gesamtbetrag",
            "2026-03-03",
        ],
        [
            "Facture n°",
            "Date",
            "1er janvier 2022",
            "Désignation",
            "Qté",
            "P.U. HT",
            "Montant HT",
            "1 234,56",
            "Total HT",
            "TVA 10 %",
            "Total TTC",
            "2022-01-01",
        ],
        [
            "Factuurnummer",
            "Factuurdatum",
            "03-04-2026",
            "Omschrijving",
            "Aantal",
            "Prijs",
            "Bedrag",
            "1.234,56",
            "Subtotaal",
            "Btw 10%",
            "Totaal",
            "2026-04-03",
        ],
        [
            "Factura nº",
            "Fecha",
            "1 de mayo de 2026",
            "Concepto",
            "Cantidad",
            "Precio",
            "Importe",
            "1.234,56",
            "Base imponible",
            "IVA 10%",
            "Total factura",
            "2026-05-01",
        ],
        [
            "Fattura n.",
            "Data",
            "03/04/2026",
            "Descrizione",
            "Q.tà",
            "Prezzo",
            "Importo",
            "1'234,56",
            "Imponibile",
            "IVA 10%",
            "Totale documento",
            "2026-04-03",
        ],
        [
            "FATURA NO",
            "TARİH",
            "5 Şubat 2026",
            "AÇIKLAMA",
            "MİKTAR",
            "BİRİM FİYAT",
            "TUTAR",
            "1.234,56",
            "ARA TOPLAM",
            "KDV %10",
            "GENEL TOPLAM",
            "2026-02-05",
        ],
    ];
    for [number, date, day, name, quantity, price, total, amount, net, tax, grand, iso] in cases {
        let text = format!(
            "Beta AG\n\n{number}: 77\n{date}: {day}\n\n{name:20}{quantity:>10}{price:>16}{total:>16}\n{:20}{:>10}{:>16}{amount:>16}\n\n\
             {net:>44}{amount:>18}\n{tax:>44}{:>18}\n{grand:>44}{:>18}\n",
            "Anker", "2", "617,28", "123,46", "1358,02 €"
        );
        assert_eq!(
            verified(&text),
            format!("77 {iso} Beta AG EUR | - 2 617.28 1234.56 | 1234.56 123.46 1358.02"),
            "{text}"
        );
    }
}

#[test]
fn carried_rows_and_tables_after_the_totals_are_no_lines() {
    let break_of_page = "         Carried forward                                   990.00\nPage 1 of 2\n\n\
        Code     Description              Qty     Unit price       Amount\n         Brought forward                                   990.00\n00123";
    let details = "\nRate      Net amount      VAT amount\n20%         2,398.00          479.60\n\n\
        Description              Qty     Unit price       Amount\nFirst delivery           700           2.00     1,400.00\n";
    assert_eq!(verified(&(ENGLISH.replace("00123", break_of_page) + details)), verified(ENGLISH));
}

#[test]
fn discounts_rates_and_charges_add_up() {
    let text = "\
Beta GmbH\n\nRechnung Nr. 9 vom 02.03.2026\n
Art.-Nr.   Bezeichnung    Menge    Preis   Rabatt   MwSt.    Betrag
A          Anker             10    12,00      10%     19%    108,00
B          Buch               2    25,00               7%     50,00

                          Zwischensumme                      158,00
                          Versandkosten                       12,00
                          MwSt. 19% auf 120,00                22,80
                          MwSt. 7% auf 50,00                   3,50
                          Gesamtbetrag                   196,30 EUR";
    assert_eq!(verified(text), "9 2026-03-02 Beta GmbH EUR | A 10 12.00 108.00 | B 2 25.00 50.00 | - 26.30 196.30");
    let agreed = r#"{"supplier": "Beta GmbH", "allowed_charges": {"freight": "10"}}"#;
    let outcome = reconcile_files(&[text.into()], &["code,price\nA,10\nB,25"], &[agreed]);
    assert_eq!(found(&outcome), ["price_above_agreed items[0].unit_price 8.00", "charge_not_agreed charges[0] 2.00"]);
}

#[test]
fn prices_with_tax_are_compared_without_it() {
    let text = "\
Beta B.V.\n\nFactuur 9\nDatum: 2 maart 2026\n
Code    Omschrijving    Aantal    Prijs incl. btw      Totaal
A       Anker               10              12,10      121,00
B       Bout                10               3,63       36,30

                        Totaal                       € 157,30
                        Waarvan btw 21%               € 27,30";
    assert_eq!(verified(text), "9 2026-03-02 Beta B.V. EUR | A 10 12.10 121.00 | B 10 3.63 36.30 | - 27.30 157.30");
    assert_eq!(
        found(&reconcile_files(&[text.into()], &[CATALOG], &[])),
        ["price_above_agreed items[1].unit_price 10.00"]
    );
}

#[test]
fn a_credit_note_keeps_its_signs() {
    for (line, sum) in [("(12.00)", "(12.00)"), ("12.00-", "-12.00")] {
        let text = format!(
            "Beta Ltd\n\nCredit note no: C-2\nOriginal invoice no: B-17\nDate: 2026-03-02\n\nItem        Qty     Price      Amount\n\
             Anchor       -1     12.00   {line:>9}\n\n            Total EUR       {sum:>9}"
        );
        assert_eq!(verified(&text), "C-2 2026-03-02 Beta Ltd EUR | - -1 12.00 -12.00 | -12.00 - -12.00");
        assert_eq!(
            read_invoice(&document("a"), &plain(&text)).invoice.unwrap().document_type,
            DocumentType::CreditNote
        );
    }
}

#[test]
fn each_doubt_is_named_and_the_best_reading_is_filled_in() {
    let cases = [
        (
            ENGLISH.replace(" 0.25 ", " 0.20 "),
            "row 5: items[0].line_total is 990.00, which does not follow from 3960 × 0.20",
        ),
        (
            ENGLISH.replace("2,877.60", "2,977.60"),
            "the total is 2977.60, but the lines, discounts, charges and tax that were read add up to 2877.60",
        ),
        (ENGLISH.replace("2,398.00", "2,498.00"), "\"Subtotal\" is 2498.00"),
        (ENGLISH.replace("479.60", "489.60").replace("2,877.60", "2,887.60"), "the tax of 489.60 does not follow"),
        (ENGLISH.replace("2 March 2026", "03/04/2026").replace('£', "$"), "the day or the month may come first"),
        (ENGLISH.replace('£', " "), "currency was not found"),
        (ENGLISH.replace("Invoice no:", "Order no:  "), "invoice_number was not found"),
        (format!("{ENGLISH}\n{}", ENGLISH.replace("B-17", "B-18")), "may be \"B-17\" or \"B-18\""),
        (format!("Pro forma invoice\n\n{ENGLISH}"), "which is no invoice"),
    ];
    for (text, cause) in cases {
        assert!(doubts(&text).contains(cause), "{}", doubts(&text));
        assert!(read_invoice(&document("a"), &plain(&text)).invoice.unwrap().items.len() >= 2);
    }
    assert!(doubts("Dear Sir,\nthank you for the parcel.").contains("no invoice was found"));
}

#[test]
fn two_readings_that_both_add_up_go_to_review() {
    let text = "Beta Ltd\n\nInvoice no: 5\nDate: 2026-03-02\n
Item       Days    Day rate    Hours    Hourly rate     Amount
Audit         2      400.00       16          50.00     800.00
                                       Total EUR        800.00";
    assert!(doubts(text).contains("two readings add up"), "{}", doubts(text));
}

#[test]
fn twelve_hundred_lines_are_all_read() {
    let rows: String = (1..=1200)
        .map(|row| format!("P-{row:<6} Part{row:>12}{:>14}{:>14}\n", "2.00", format!("{}.00", 2 * row)))
        .collect();
    let text = format!(
        "Beta Ltd\n\nInvoice no: 5\nDate: 2026-03-02\n\nCode     Item         Qty         Price        Amount\n{rows}\nTotal EUR 1,441,200.00"
    );
    assert!(
        verified(&text).ends_with("| P-1199 1199 2.00 2398.00 | P-1200 1200 2.00 2400.00 | 1441200.00 - 1441200.00")
    );
    assert_eq!(verified(&text).matches('|').count(), 1201);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_changed_digit_of_an_amount_comes_out_clean(place in 0usize..100, digit in 1u8..10) {
        let amounts = ["990.00", "1,408.00", "2,398.00", "479.60", "2,877.60"].map(|amount| (ENGLISH.find(amount).unwrap(), amount));
        // One cent is rounding, so the last digit is left alone.
        let digits: Vec<usize> = amounts.iter().flat_map(|(at, amount)| *at..at + amount.len() - 1).filter(|at| ENGLISH.as_bytes()[*at].is_ascii_digit()).collect();
        let (mut text, at) = (ENGLISH.as_bytes().to_vec(), digits[place % digits.len()]);
        text[at] = b'0' + (text[at] - b'0' + digit) % 10;
        prop_assume!(!text.windows(3).any(|start| start == b" 0," || start == b"\xa30,"));
        doubts(&String::from_utf8(text).unwrap());
    }

    #[test]
    fn no_text_makes_the_reader_panic(cuts in prop::collection::vec((0..ENGLISH.len(), "[-0-9.,:%(€İ \n]{0,14}"), 1..8)) {
        let mut text = ENGLISH.to_owned();
        cuts.iter().for_each(|(at, noise)| text.insert_str(text.floor_char_boundary(*at), noise));
        let reading = read_invoice(&document("a"), &plain(&text));
        prop_assert_eq!(reading.problems.is_empty(), reading.status == vouch_invoices::ReadingStatus::Verified);
    }
}

#[test]
fn the_same_invoice_reads_alike_in_other_arrangements() {
    let (head, rest) = ENGLISH.split_once("Code ").unwrap();
    let (table, totals) = rest.split_once("\n\n").unwrap();
    let arrangements = [
        format!("{head}{totals}\nCode {table}\n"),
        ENGLISH.replace("Invoice no:  B-17", "Invoice\n                                      Ref: B-17"),
        ENGLISH.replace("2 March 2026", "2 Mar 26"),
        ENGLISH.replace("Description              Qty   ", "Designation           Nombre   "),
        ENGLISH.replace("990.00\n", "990.00 1\n").replace("1,408.00\n", "1,408.00 1\n"),
        format!("Gamma GmbH\nFrau Roth\n\n{ENGLISH}"),
        format!("Gamma Ltd            Sold by   {}", ENGLISH.replacen("Beta Ltd", "Beta Ltd\n        ", 1)),
    ];
    for text in arrangements {
        assert_eq!(verified(&text), verified(ENGLISH), "{text}");
    }
}
