//! Where each value stands in UBL, in CII and in its forerunner ZUGFeRD 1.

use crate::Method;

/// Paths of local names, in order of preference.
pub(super) type Paths = &'static [&'static str];

pub(super) struct Syntax {
    pub method: Method,
    /// Children of the root that no other format has.
    pub landmarks: Paths,
    pub number: Paths,
    pub issue_date: Paths,
    pub type_code: Paths,
    pub customization: Paths,
    pub seller: Paths,
    pub buyer: Paths,
    pub lines: Paths,
    /// The parent of the payment values. Without one they are children of the root.
    pub settlement: Paths,
    pub payment: PaymentPaths,
    pub totals: TotalPaths,
    pub party: PartyPaths,
    pub line: LinePaths,
    pub adjustment: AdjustmentPaths,
    pub tax: TaxPaths,
}

/// Relative to the settlement.
pub(super) struct PaymentPaths {
    pub currency: Paths,
    pub due_dates: Paths,
    pub preceding_invoice: Paths,
    pub adjustments: Paths,
    pub logistics_charges: Paths,
    pub exchange_rates: Paths,
    pub tax_totals: Paths,
    pub withheld_tax: Paths,
    pub totals: Paths,
}

pub(super) struct TotalPaths {
    pub lines: Paths,
    pub allowances: Paths,
    pub charges: Paths,
    pub net: Paths,
    pub grand: Paths,
    pub prepaid: Paths,
    pub rounding: Paths,
    pub due: Paths,
}

pub(super) struct PartyPaths {
    pub names: Paths,
    pub tax_ids: Paths,
}

pub(super) struct LinePaths {
    pub seller_code: Paths,
    pub buyer_code: Paths,
    pub gtin: Paths,
    pub description: Paths,
    pub quantity: Paths,
    pub price: Paths,
    pub base_quantity: Paths,
    pub total: Paths,
    pub tax_percent: Paths,
    pub adjustments: Paths,
    pub role: Paths,
}

pub(super) struct AdjustmentPaths {
    pub is_charge: Paths,
    pub amount: Paths,
    pub reason: Paths,
    pub reason_code: Paths,
    pub tax_percent: Paths,
}

pub(super) struct TaxPaths {
    pub base: Paths,
    pub percent: Paths,
    pub amount: Paths,
    pub category: Paths,
    pub exemption: Paths,
    pub type_code: Paths,
}

pub(super) const UBL: Syntax = Syntax {
    method: Method::Ubl,
    landmarks: &["AccountingSupplierParty", "LegalMonetaryTotal", "InvoiceLine", "CreditNoteLine"],
    number: &["ID"],
    issue_date: &["IssueDate"],
    type_code: &["InvoiceTypeCode", "CreditNoteTypeCode"],
    customization: &["CustomizationID"],
    seller: &["AccountingSupplierParty/Party"],
    buyer: &["AccountingCustomerParty/Party"],
    lines: &["InvoiceLine", "CreditNoteLine"],
    settlement: &[],
    payment: PaymentPaths {
        currency: &["DocumentCurrencyCode"],
        due_dates: &["DueDate", "PaymentMeans/PaymentDueDate", "PaymentTerms/PaymentDueDate"],
        preceding_invoice: &["BillingReference/InvoiceDocumentReference/ID"],
        adjustments: &["AllowanceCharge"],
        logistics_charges: &[],
        exchange_rates: &[
            "PricingExchangeRate",
            "PaymentExchangeRate",
            "PaymentAlternativeExchangeRate",
            "TaxExchangeRate",
        ],
        tax_totals: &["TaxTotal"],
        withheld_tax: &["WithholdingTaxTotal/TaxAmount"],
        totals: &["LegalMonetaryTotal"],
    },
    totals: TotalPaths {
        lines: &["LineExtensionAmount"],
        allowances: &["AllowanceTotalAmount"],
        charges: &["ChargeTotalAmount"],
        net: &["TaxExclusiveAmount"],
        grand: &["TaxInclusiveAmount"],
        prepaid: &["PrepaidAmount"],
        rounding: &["PayableRoundingAmount"],
        due: &["PayableAmount"],
    },
    party: PartyPaths {
        names: &["PartyLegalEntity/RegistrationName", "PartyName/Name"],
        tax_ids: &["PartyTaxScheme/CompanyID"],
    },
    line: LinePaths {
        seller_code: &["Item/SellersItemIdentification/ID"],
        buyer_code: &["Item/BuyersItemIdentification/ID"],
        gtin: &["Item/StandardItemIdentification/ID"],
        description: &["Item/Name", "Item/Description"],
        quantity: &["InvoicedQuantity", "CreditedQuantity"],
        price: &["Price/PriceAmount"],
        base_quantity: &["Price/BaseQuantity"],
        total: &["LineExtensionAmount"],
        tax_percent: &["Item/ClassifiedTaxCategory/Percent"],
        adjustments: &["AllowanceCharge"],
        role: &[],
    },
    adjustment: AdjustmentPaths {
        is_charge: &["ChargeIndicator"],
        amount: &["Amount"],
        reason: &["AllowanceChargeReason"],
        reason_code: &["AllowanceChargeReasonCode"],
        tax_percent: &["TaxCategory/Percent"],
    },
    tax: TaxPaths {
        base: &["TaxableAmount"],
        percent: &["TaxCategory/Percent", "Percent"],
        amount: &["TaxAmount"],
        category: &["TaxCategory/ID"],
        exemption: &["TaxCategory/TaxExemptionReasonCode", "TaxCategory/TaxExemptionReason"],
        type_code: &["TaxCategory/TaxScheme/TaxTypeCode"],
    },
};

pub(super) const CII: Syntax = Syntax {
    method: Method::Cii,
    landmarks: &["ExchangedDocument", "SupplyChainTradeTransaction"],
    number: &["ExchangedDocument/ID"],
    issue_date: &["ExchangedDocument/IssueDateTime"],
    type_code: &["ExchangedDocument/TypeCode"],
    customization: &[],
    seller: &["SupplyChainTradeTransaction/ApplicableHeaderTradeAgreement/SellerTradeParty"],
    buyer: &["SupplyChainTradeTransaction/ApplicableHeaderTradeAgreement/BuyerTradeParty"],
    lines: &["SupplyChainTradeTransaction/IncludedSupplyChainTradeLineItem"],
    settlement: &["SupplyChainTradeTransaction/ApplicableHeaderTradeSettlement"],
    payment: PaymentPaths {
        currency: &["InvoiceCurrencyCode"],
        due_dates: &["SpecifiedTradePaymentTerms/DueDateDateTime"],
        preceding_invoice: &["InvoiceReferencedDocument/IssuerAssignedID"],
        adjustments: &["SpecifiedTradeAllowanceCharge"],
        logistics_charges: &["SpecifiedLogisticsServiceCharge"],
        exchange_rates: &[
            "InvoiceApplicableTradeCurrencyExchange",
            "PaymentApplicableTradeCurrencyExchange",
            "TaxApplicableTradeCurrencyExchange",
        ],
        tax_totals: &["SpecifiedTradeSettlementHeaderMonetarySummation/TaxTotalAmount"],
        withheld_tax: &[],
        totals: &["SpecifiedTradeSettlementHeaderMonetarySummation"],
    },
    totals: TotalPaths {
        lines: &["LineTotalAmount"],
        allowances: &["AllowanceTotalAmount"],
        charges: &["ChargeTotalAmount"],
        net: &["TaxBasisTotalAmount"],
        grand: &["GrandTotalAmount"],
        prepaid: &["TotalPrepaidAmount"],
        rounding: &["RoundingAmount"],
        due: &["DuePayableAmount"],
    },
    party: PartyPaths {
        names: &["Name", "SpecifiedLegalOrganization/TradingBusinessName"],
        tax_ids: &["SpecifiedTaxRegistration/ID"],
    },
    line: LinePaths {
        seller_code: &["SpecifiedTradeProduct/SellerAssignedID"],
        buyer_code: &["SpecifiedTradeProduct/BuyerAssignedID"],
        gtin: &["SpecifiedTradeProduct/GlobalID"],
        description: &["SpecifiedTradeProduct/Name", "SpecifiedTradeProduct/Description"],
        quantity: &["SpecifiedLineTradeDelivery/BilledQuantity"],
        price: &["SpecifiedLineTradeAgreement/NetPriceProductTradePrice/ChargeAmount"],
        base_quantity: &["SpecifiedLineTradeAgreement/NetPriceProductTradePrice/BasisQuantity"],
        total: &["SpecifiedLineTradeSettlement/SpecifiedTradeSettlementLineMonetarySummation/LineTotalAmount"],
        tax_percent: &["SpecifiedLineTradeSettlement/ApplicableTradeTax/RateApplicablePercent"],
        adjustments: &["SpecifiedLineTradeSettlement/SpecifiedTradeAllowanceCharge"],
        role: &["AssociatedDocumentLineDocument/LineStatusReasonCode"],
    },
    adjustment: AdjustmentPaths {
        is_charge: &["ChargeIndicator"],
        amount: &["ActualAmount", "AppliedAmount"],
        reason: &["Reason", "Description"],
        reason_code: &["ReasonCode"],
        tax_percent: &["CategoryTradeTax/RateApplicablePercent", "AppliedTradeTax/RateApplicablePercent"],
    },
    tax: TaxPaths {
        base: &["BasisAmount"],
        percent: &["RateApplicablePercent"],
        amount: &["CalculatedAmount"],
        category: &["CategoryCode"],
        exemption: &["ExemptionReasonCode", "ExemptionReason"],
        type_code: &[],
    },
};

pub(super) const ZUGFERD_1: Syntax = Syntax {
    landmarks: &["HeaderExchangedDocument"],
    number: &["HeaderExchangedDocument/ID"],
    issue_date: &["HeaderExchangedDocument/IssueDateTime"],
    type_code: &["HeaderExchangedDocument/TypeCode"],
    seller: &["SpecifiedSupplyChainTradeTransaction/ApplicableSupplyChainTradeAgreement/SellerTradeParty"],
    buyer: &["SpecifiedSupplyChainTradeTransaction/ApplicableSupplyChainTradeAgreement/BuyerTradeParty"],
    lines: &["SpecifiedSupplyChainTradeTransaction/IncludedSupplyChainTradeLineItem"],
    settlement: &["SpecifiedSupplyChainTradeTransaction/ApplicableSupplyChainTradeSettlement"],
    payment: PaymentPaths {
        tax_totals: &["SpecifiedTradeSettlementMonetarySummation/TaxTotalAmount"],
        totals: &["SpecifiedTradeSettlementMonetarySummation"],
        ..CII.payment
    },
    line: LinePaths {
        quantity: &["SpecifiedSupplyChainTradeDelivery/BilledQuantity"],
        price: &["SpecifiedSupplyChainTradeAgreement/NetPriceProductTradePrice/ChargeAmount"],
        base_quantity: &["SpecifiedSupplyChainTradeAgreement/NetPriceProductTradePrice/BasisQuantity"],
        total: &["SpecifiedSupplyChainTradeSettlement/SpecifiedTradeSettlementMonetarySummation/LineTotalAmount"],
        tax_percent: &["SpecifiedSupplyChainTradeSettlement/ApplicableTradeTax/ApplicablePercent"],
        adjustments: &["SpecifiedSupplyChainTradeSettlement/SpecifiedTradeAllowanceCharge"],
        ..CII.line
    },
    adjustment: AdjustmentPaths {
        tax_percent: &["CategoryTradeTax/ApplicablePercent", "AppliedTradeTax/ApplicablePercent"],
        ..CII.adjustment
    },
    tax: TaxPaths { percent: &["ApplicablePercent"], ..CII.tax },
    ..CII
};
