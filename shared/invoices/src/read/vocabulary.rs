//! What the labels on an invoice mean, in English, German, French, Dutch, Spanish, Italian and Turkish.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use vouch_documents::fold;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Sense: u64 {
        const POSITION = 1;
        const CODE = 1 << 1;
        const GTIN = 1 << 2;
        const DESCRIPTION = 1 << 3;
        /// A product, by its name, its code or its position.
        const ITEM = 1 << 4;
        const QUANTITY = 1 << 5;
        const UNIT = 1 << 6;
        const PRICE = 1 << 7;
        /// Of one unit.
        const EACH = 1 << 8;
        /// The quantity that a price is for.
        const PER = 1 << 9;
        const AMOUNT = 1 << 10;
        const TOTAL = 1 << 11;
        const SUBTOTAL = 1 << 12;
        const NET = 1 << 13;
        const GROSS = 1 << 14;
        const TAX = 1 << 15;
        const RATE = 1 << 16;
        /// What a tax or a discount is taken of.
        const BASE = 1 << 17;
        const DISCOUNT = 1 << 18;
        const CHARGE = 1 << 19;
        const DUE = 1 << 20;
        const PAID = 1 << 21;
        const ROUNDING = 1 << 22;
        const WITHHELD = 1 << 23;
        /// From one page to the next.
        const CARRIED = 1 << 24;
        /// Part of another amount.
        const INCLUDED = 1 << 25;
        /// About an amount that is not billed, or no amount at all.
        const ASIDE = 1 << 26;
        const INVOICE = 1 << 27;
        const CREDIT = 1 << 28;
        const DOCUMENT = 1 << 29;
        const NUMBER = 1 << 30;
        const DATE = 1 << 31;
        const ISSUE = 1 << 32;
        /// About something other than this invoice.
        const OTHER = 1 << 33;
        const SELLER = 1 << 34;
        const BUYER = 1 << 35;
        const NAME = 1 << 36;
        const CURRENCY = 1 << 37;
        const TAX_ID = 1 << 38;
        const LEGAL_FORM = 1 << 39;
        const NO_INVOICE = 1 << 40;
        const PREPAYMENT = 1 << 41;
        const SELF_BILLED = 1 << 42;
        /// In a language that puts the day before the month.
        const DAY_FIRST = 1 << 43;
        /// Stands between an invoice's number and its date.
        const DATED = 1 << 44;
        const FILLER = 1 << 45;
    }
}

/// Any of these senses, as in `sense!(NET | GROSS)`.
macro_rules! sense {
    ($($name:ident)|+) => { $crate::read::vocabulary::Sense::empty()$(.union($crate::read::vocabulary::Sense::$name))+ };
}
pub(crate) use sense;

/// Folded phrases. `_` joins words, and `*` lets a word go on. The longest phrase at a place hides those within it.
const PHRASES: &[(Sense, &str)] = &[
    (sense!(POSITION), "pos position posizione posicion line lines ligne regel linea riga sira sl sr lfd rn"),
    (
        sense!(CODE),
        "*code charge_code cod codigo codice kod kodu sku ref reference references referenz* referentie referencia riferimento rif \
         cod_art art_nr art_no artnr art_n p_n mpn bestellnummer bestell_nr stock_no cat_no",
    ),
    (sense!(GTIN), "gtin ean ean13 upc barcode barkod gln"),
    (
        sense!(DESCRIPTION),
        "descri* desc benaming specificatie specification spezifikation subscription abonnement suscripcion abbonamento arbeit voce work works tatigkeit* gegenstand objet nature travaux prestazioni lavori oggetto causale trabajo* trabajos izahat \
         details detail particulars *bezeichnung* *beschreibung* text leistung leistungen designation* \
         libelle prestation prestations intitule *omschrijving* beschrijving werkzaamheden concepto conceptos detalle \
         denominacion denominazione prestazione aciklama* cinsi mal_hizmet activity",
    ),
    (
        sense!(ITEM),
        "art_nr art_no artnr item items plan dish menu ware waren posten diensten goederen marchandise* fournitures mercancia merce mal \
         product* article articles part service services goods material artikel* produkt* produit* \
         articulo* servicio* articolo articoli prodott* servizi* urun* hizmet malzeme stok dienst",
    ),
    (
        sense!(QUANTITY),
        "hoev time duration umfang dauer aufwand duree tijd tiempo qty qnty qtes qties usage seats users licenses licences mge geliefert tage nachte livre livree jours nuits nbre \
         geleverd stuks dagen nachten aant unid dias noches consumo giorni notti pezzi saat gun quantit* quant qte qt qta q_ta q_te hours hrs days nights units count pcs shipped delivered *menge anzahl \
         anz stunden stuck stk nombre_de nb heures aantal hoeveelheid uren cantidad cant uds unidades horas ore \
         miktar* adet",
    ),
    (
        sense!(UNIT),
        "unit uom u_m um u_d_m udm unit_of_measure me mengeneinheit einheit einh unite eenheid unidad ud unita birim birimi",
    ),
    (
        sense!(PRICE),
        "price* cost px pvp p_v_p listino fee_basis fee_each costs *preis* prix tarif* tarief *prijs* precio* coste prezz* costo fiyat* ucret*",
    ),
    (
        sense!(PRICE | EACH),
        "each eenh_prijs unit_price unit_cost unit_rate unit_amount hourly_rate day_rate einzel* ep e_preis stuckpreis stundensatz \
         pu p_u puht unitaire unit_ht stukprijs stuksprijs eenheidsprijs per_stuk uurtarief unitario p_unit* \
         birim_fiyat* b_fiyat* per_unit",
    ),
    (
        sense!(PER),
        "pe preiseinheit preisbasis basismenge preismenge price_unit price_base price_basis base_qty base_quantity \
         unit_for_p_u unite_pour_p_u prijseenheid",
    ),
    (
        sense!(AMOUNT),
        "amount* amt billed honorar honorarium honorarios honoraires onorario onorari cargos \
         value *betrag* *wert entgelt montant* valeur *bedrag* importe* valor monto importo valore tutar* \
         bedel*",
    ),
    (
        sense!(TOTAL),
        "total totals tot sum extended ext extension gesamt* *summe gp g_preis insgesamt totaux *totaal* totale totali \
         suma toplam* yekun",
    ),
    (
        sense!(SUBTOTAL),
        "subtotal* sub_total* goods merchandise nettowarenwert compenso compensi \
         zwischensumme positionssumme warenwert sous_total subtotaal tussentotaal parziale \
         ara_toplam* total_lignes totale_merce",
    ),
    (
        sense!(NET),
        "net *netto* nets neto nette ht h_t htva hors excl exkl ex exclusief exclusive excluding before_tax before_vat \
         pre_tax untaxed escl* excluido haric*",
    ),
    (sense!(GROSS), "gross *brutto* brut bruto ttc t_t_c tvac lordo ivato dahil* endbetrag endsumme genel grand"),
    (
        sense!(TAX),
        "tax taxes cuotas gravamen itbis igv vat v_a_t gst hst pst qst *steuer* ust* mwst* mw_st tva t_v_a taxe btw* *belasting iva i_v_a igic impuesto* \
         cuota imposta imposte kdv k_d_v vergi* otv",
    ),
    (sense!(RATE), "% rate percent* *satz prozent* taux tipo aliquota aliq oran*"),
    (
        sense!(BASE),
        "base basis* steuerpfl* maatstaf imposable vatable subject_to \
         taxable *basis bemessung* assiette grondslag imponible imponibile matrah*",
    ),
    (
        sense!(DISCOUNT),
        "disc discount* promo* credit_applied dsc dscto desc_% bonif bonificac* kort abbuon* gutschein* bon_d_achat pronto_pago \
         rebate* allowance* coupon voucher *rabatt* rab *nachlass* abschlag* remise* rem rabais \
         ristourne reduc* *korting* descuento* dto dcto scont* sc iskonto* isk indirim*",
    ),
    (
        sense!(CHARGE),
        "charge charges levy duty postal courier p_p s_h energiezuschlag maut* pfand eco ecotaxe deee \
         contribut* cassa rivalsa spesa incasso bezorg* suplido* teslimat *surcharge* fee fees freight shipping postage carriage handling packaging packing insurance delivery \
         *zuschlag* *kosten fracht* versand* porto verpackung* *gebuhr* *pauschale frais port emballage* livraison \
         transport* *toeslag verzend* vracht* gastos portes envio flete recargo embalaje spese spedizione trasporto \
         imball* bollo maggiorazione arttirim* nakliye kargo navlun masraf*",
    ),
    (
        sense!(DUE),
        "te_ontvangen due payable balance please_pay amount_owed owing uberweisung* a_payer a_abonar a_ingresar da_corrispondere da_saldare saldo kalan bakiye \
         to_pay pay_by outstanding zahlbetrag zahlungsbetrag zu_zahlen* zahlbar *fallig* zahlungsziel \
         offener restbetrag a_payer a_regler solde reste restant echeance date_limite te_betalen te_voldoen verval* \
         openstaand a_pagar pendiente vencimiento da_pagare a_pagare dovuto scadenza odenecek vade* son_odeme*",
    ),
    (
        sense!(PAID),
        "paid prepaid retainer received applied abgebucht vorauszahlung* encaisse* arrhes ontvangen voorschot abonado \
         cobrado a_cuenta versato caparra pesinat tahsil* payment_received payments payment_made deposit advance abschlagszahlung* *anzahlung* *bezahlt* gezahlt* erhalten* \
         acompte* verse regle paye betaald aanbetaling voldaan pagado anticipo entregado pagato acconto odenen avans",
    ),
    (sense!(ROUNDING), "round* *rundung* arrondi* afronding* redondeo arrotondament* yuvarlama"),
    (
        sense!(WITHHELD),
        "withh* retention einbehalt* retenue inhouding retencion* irpf i_r_p_f ritenuta tevkifat* stopaj*",
    ),
    (
        sense!(CARRIED),
        "carried brought c_f b_f carry_over *ubertrag* *uebertrag* vortrag report a_reporter over_te_dragen overdracht \
         overgebracht getransporteerd transporteren suma_y_sigue suma_anterior riporto riportare nakli devreden devir",
    ),
    (
        sense!(INCLUDED),
        "incl inkl inc_of included includes including of_which thereof davon darin enthalt* dont inclus inclusief \
         waarvan inbegrepen incluye di_cui",
    ),
    (
        sense!(ASIDE),
        "skonto* escompte betalingskorting early_payment weight *gewicht poids peso agirlik capital *kapital capitale \
         sermaye exchange *kurs kur kuru saved savings penalit* indemnite previous limit iban",
    ),
    (sense!(INVOICE), "invoice* inv bill receipt fee_note"),
    (
        sense!(INVOICE | DAY_FIRST),
        "*rechnung* abschlagsrechnung rechn re_nr rg_nr re_datum rg_datum fact fra fatt declaratie* minuta minuta_de_honorarios note_d_honoraires note_n *facture* factura *factuur* fattura parcella fatura* makbuz* honorarnote",
    ),
    (sense!(CREDIT), "credit_note* credit_no credit_number credit_memo creditnote credit_invoice"),
    (
        sense!(CREDIT | DAY_FIRST),
        "*gutschrift* stornorechnung rechnungskorrektur avoir note_de_credit creditnota* credit_nota creditfactuur* \
         nota_de_credito abono rectificativa nota_di_credito nota_credito nota_di_accredito alacak_dekontu",
    ),
    (sense!(DOCUMENT), "document* doc piece pieces stuknummer evrak beleg* dokument* belge*"),
    (sense!(NUMBER), "credit_no credit_number note_n # no nr n num nro number id *nummer *nr numero numara* nosu"),
    (sense!(DATE), "date dated tax_point"),
    (sense!(DATE | DAY_FIRST), "*datum* re_datum rg_datum datum fecha data tarih tarih*"),
    (
        sense!(ISSUE),
        "issue issued created erstellt etabli* edite* emis emitida emessa opmaak* \
         ausstellung* ausgestellt emission emise facturation emision expedicion emissione duzenle*",
    ),
    (
        sense!(OTHER),
        "arrival departure check_in check_out anreise abreise arrivee depart aankomst vertrek llegada salida arrivo partenza \
         pakbon order* po p_o purchase delivery ship* despatch dispatch supply period contract account original refers related \
         corrected previous against your quote project job phone tel fax page reg registration company bank version \
         payment *bestell* auftrag* liefer* leistungs* *zeitraum vertrag* konto* ursprung* ihre ihr seite telefon \
         angebot* projekt* bezug zur_rechnung zu_rechnung zahlung* commande livraison periode contrat associee origine \
         initiale votre devis debut fin siret siren compte paiement reglement lever* uw oorspronkelijke* pagina kvk \
         betal* pedido albaran entrega periodo contrato rectificada cuenta pago ordine ddt consegna contratto \
         pagamento siparis* irsaliye* sevk donem* sayfa odeme* ozellestirme mersis sicil* iadeye",
    ),
    (
        sense!(SELLER),
        "seller supplier vendor from bill_from sold_by issued_by service_provider verkaufer lieferant lief \
         rechnungssteller absender fournisseur vendeur emetteur leverancier verkoper afzender proveedor emisor vendedor \
         fornitore cedente prestatore mittente satici tedarikci",
    ),
    (
        sense!(BUYER),
        "buyer customer* client* bill_to billed_to billing_address invoice_to invoiced_to sold_to ship_to deliver_to to attn \
         kaufer* kunde* kd deb attention t_a_v z_hd intestato *empfanger rechnungsadresse rechnungsanschrift lieferadresse lieferanschrift acheteur \
         destinataire facture_a facturer_a klant* debiteur* koper afnemer factuuradres factuur_aan aan comprador \
         facturar_a destinatario spett* cessionario committente intestatario sayin alici musteri*",
    ),
    (sense!(NAME), "name denominazione nom naam nombre nome ad adi unvan* ragione_sociale razon_social firma"),
    (sense!(CURRENCY), "currency *wahrung *waehrung devise monnaie valuta munteenheid moneda divisa para_birimi doviz"),
    (
        sense!(TAX_ID),
        "vat_id vat_no vat_number vat_reg* tax_id ust_id* ustid* uid n_tva no_tva tva_intra* btw_nr btw_nummer btw_id \
         btwnummer nif cif n_i_f c_i_f p_iva partita_iva vkn tckn vergi_no vergi_numarasi abn",
    ),
    (
        sense!(LEGAL_FORM),
        "ltd limited llc llp inc corp corporation plc pty gmbh gesmbh mbh kgaa ei eirl scop oy aps ag a_g kg ohg gbr ug e_k e_v sarl s_a_r_l sas s_a_s \
         sasu eurl sa s_a bv b_v nv n_v bvba vof v_o_f sl s_l slu srl s_r_l spa s_p_a snc s_n_c a_s sti sirketi",
    ),
    (
        sense!(NO_INVOICE),
        "proforma* pro_forma quotation quote estimate order_confirmation purchase_order delivery_note statement reminder \
         angebot auftragsbestatigung kostenvoranschlag lieferschein mahnung zahlungserinnerung devis offerte \
         presupuesto preventivo teklif*",
    ),
    (
        sense!(PREPAYMENT | INVOICE),
        "prepayment_invoice advance_invoice deposit_invoice anzahlungsrechnung vorauszahlungsrechnung facture_d_acompte \
         voorschotfactuur factura_de_anticipo fattura_di_acconto avans_faturasi",
    ),
    (sense!(SELF_BILLED), "self_billed self_billing selbst_ausgestellte gutschriftverfahren autofactur*"),
    (sense!(DATED), "vom von du del de van of on at dated issued date datum fecha data tarih en"),
    (
        sense!(FILLER),
        "arsiv iade the and for per this plus less der die des den und fur auf pro zzgl zuzuglich abzgl abzuglich bereits les sur par \
         pour deja het voor over reeds los las por sobre con della dei sul hesaplanan katma_deger diger mal sales general",
    ),
];

/// Says how an amount stands to tax, so that the tax's name in it is no sense of its own: `excl. VAT`, `KDV dahil`.
const AROUND_TAX: [(Sense, &str, &str); 2] = [
    (
        sense!(NET),
        "excl excluding exclusive ex without before net_of ohne exkl vor hors exclusief zonder sin senza al_netto",
        "excl excluded exclusive exclue excluido no_incluido esclusa escl haric",
    ),
    (
        sense!(GROSS),
        "incl inc including inclusive with inkl inklusive mit einschl inclusief met con compresa",
        "incl inclusive incluse comprise incluido inclusa compresa dahil",
    ),
];
const TAX_NAMES: &str =
    "vat tax taxes gst ust mwst steuer umsatzsteuer mehrwertsteuer tva taxe btw iva impuestos kdv vergiler";

static MATCHER: LazyLock<(AhoCorasick, Vec<Sense>)> = LazyLock::new(|| {
    let mut senses: BTreeMap<String, Sense> = BTreeMap::new();
    let mut add = |phrase: &str, sense| {
        *senses.entry(format!("<{}>", phrase.replace('_', "><")).replace("<*", "").replace("*>", "")).or_default() |=
            sense;
    };
    PHRASES.iter().for_each(|(sense, phrases)| phrases.split(' ').for_each(|phrase| add(phrase, *sense)));
    for ((sense, before, after), tax) in
        AROUND_TAX.into_iter().flat_map(|one| TAX_NAMES.split(' ').map(move |tax| (one, tax)))
    {
        before.split(' ').for_each(|word| add(&format!("{word}_{tax}"), sense));
        after.split(' ').for_each(|word| add(&format!("{tax}_{word}"), sense));
    }
    // The other kinds take longer to build than one invoice takes to read.
    let kind = Some(AhoCorasickKind::NoncontiguousNFA);
    let matcher =
        AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).kind(kind).prefilter(false).build(senses.keys());
    (matcher.expect("the phrases are few"), senses.into_values().collect())
});

/// What a short text says.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Label {
    pub senses: Sense,
    /// Those of the first word.
    pub opening: Sense,
    pub known: usize,
    /// Words of three letters or more that mean nothing here.
    pub unknown: usize,
}

impl Label {
    pub fn of(text: &str) -> Label {
        let folded = fold::letters(text).replace('%', " % ").replace('#', " # ");
        let words =
            folded.split(|c: char| !c.is_alphanumeric() && c != '%' && c != '#').filter(|word| !word.is_empty());
        let (mut marked, mut spans) = (String::with_capacity(folded.len() + 8), Vec::new());
        for word in words.filter(|word| !word.bytes().all(|byte| byte.is_ascii_digit())) {
            spans.push((marked.len()..marked.len() + word.len() + 2, false));
            marked.extend(["<", word, ">"]);
        }
        let (mut label, (matcher, senses), mut next) = (Label::default(), &*MATCHER, 0);
        for found in matcher.find_iter(&marked) {
            let sense = senses[found.pattern()];
            label.senses |= sense;
            next += spans[next..].iter().take_while(|(span, _)| span.end <= found.start()).count();
            label.opening |= if next == 0 { sense } else { Sense::empty() };
            spans[next..]
                .iter_mut()
                .take_while(|(span, _)| span.start < found.end())
                .for_each(|(_, is_known)| *is_known = true);
        }
        label.known = spans.iter().filter(|(_, is_known)| *is_known).count();
        label.unknown = spans.iter().filter(|(span, is_known)| !is_known && span.len() >= 5).count();
        label
    }

    pub fn has(self, senses: Sense) -> bool {
        self.senses.intersects(senses)
    }

    pub fn is_pure(self) -> bool {
        self.known > 0 && self.unknown == 0
    }

    pub fn with(self, other: Label) -> Label {
        let (known, unknown) = (self.known + other.known, self.unknown + other.unknown);
        Label { senses: self.senses | other.senses, known, unknown, ..self }
    }
}
