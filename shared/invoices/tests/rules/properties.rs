use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rust_decimal::Decimal;

use crate::support::*;

const EXTREMES: [&str; 8] =
    ["0", "-1", "1", "0.0000000000000000000000000001", "999999999999999999", "-999999999999999999", "1e17", "3"];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_overcharge_is_what_was_added(list in 1i64..10_000_000, markup in 0i64..500, quantity in 1i64..5000) {
        let (list, markup) = (Decimal::new(list, 3), Decimal::new(markup, 2));
        let bills = [bill([line("A", &quantity.to_string(), &(list + markup).to_string())])];
        let outcome = reconcile(&bills, &[&format!("code,price\nA,{list}")], &[]);
        prop_assert_eq!(outcome.overcharge.get("EUR").copied().unwrap_or_default(), markup * Decimal::from(quantity));
    }

    #[test]
    fn extreme_numbers_never_panic_or_give_a_negative_overcharge(
        [quantity, price, base, discount, tax] in proptest::array::uniform5(proptest::sample::select(&EXTREMES[..])),
        listed in proptest::sample::select(&EXTREMES[2..5]),
    ) {
        let odd = Line { quantity: quantity.into(), price: price.into(), base, unit: "TNE", ..line("A", "1", "1") };
        let tax = Some(tax).filter(|tax| !tax.contains('e'));
        let bills = [Bill { extra: adjustment(false, discount, ""), tax, ..bill([odd]) }];
        let outcome = reconcile(&bills, &[&format!("code,price,per,unit\nA,{listed},{listed},mg")], &[]);
        prop_assert!(outcome.overcharge.values().all(|amount| *amount > Decimal::ZERO));
    }
}
