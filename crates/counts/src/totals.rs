//! Finds the row of a table that is no key but a total, whatever its label's language.

use super::table::{Counted, LineProblem, is_null};
use crate::units::{format_count, quote};

/// A label helps where the numbers alone do not settle it: above the keys, or under the top few.
#[rustfmt::skip]
const TOTALS: [&str; 36] = [
    "total", "grand total", "totals", "sum", "summe", "gesamt", "gesamtergebnis", "gesamtsumme", "total général",
    "total general", "total geral", "totale", "totale complessivo", "totaal", "eindtotaal", "totalt", "summa", "suma",
    "razem", "celkem", "toplam", "genel toplam", "итого", "всего", "общий итог", "合计", "总计", "总数", "合計", "總計",
    "総計", "합계", "총합계", "tổng", "المجموع", "कुल",
];
/// Labels that are a total or the remainder only where the numbers agree.
const ALL: [&str; 3] = ["all", "(all)", "overall"];
const REMAINDERS: [&str; 7] = ["other", "others", "(other)", "rest", "sonstige", "autres", "其他"];

fn is_among(labels: &[&str], key: &str) -> bool {
    labels.contains(&key.trim_end_matches([':', '：']).trim().to_lowercase().as_str())
}

/// Takes the row of totals out, and gives it. `source_rows` is what the scenario says that all keys add up to.
pub fn take(rows: &mut Vec<Counted>, source_rows: &[u64]) -> Result<Option<Counted>, LineProblem> {
    let sum: u128 = rows.iter().map(|row| u128::from(row.count)).sum();
    let others = |row: &Counted| sum - u128::from(row.count);
    let is_source = |count: u128| source_rows.iter().any(|rows| u128::from(*rows) == count);
    let labelled = rows.iter().rposition(|row| is_among(&TOTALS, &row.key) && u128::from(row.count) >= others(row));
    if let Some(at) = labelled.filter(|_| rows.len() > 1) {
        return Ok(Some(rows.remove(at)));
    }
    let [listed @ .., last] = &rows[..] else { return Ok(None) };
    // Keys that add up to the very rows of the source leave no room for a total.
    if listed.len() < 2 || is_source(sum) {
        return Ok(None);
    }
    // No total is labelled with a number.
    let could_be = |row: &Counted| row.key.parse::<i64>().is_err();
    let ambiguous = |row: &Counted, what: &str| {
        let (label, count) = (quote(&row.key), format_count(row.count));
        Err((
            row.line,
            format!(
                "{label} with {count} rows {what}. If it is no key, delete it. If it is one, add a last row `Total` with the rows of the whole table"
            ),
        ))
    };
    if let Some(at) = rows.iter().rposition(|row| could_be(row) && u128::from(row.count) == others(row)) {
        let row = &rows[at];
        if at == listed.len() || is_source(row.count.into()) || is_among(&ALL, &row.key) {
            return Ok(Some(rows.remove(at)));
        }
        // ROLLUP gives its total a null key.
        return if is_null(&row.key) {
            ambiguous(row, "is the sum of the others, as a total would be")
        } else {
            Ok(None)
        };
    }
    // A key with all of the source's rows leaves none for the others, wherever it stands.
    if let Some(at) =
        rows.iter().position(|row| could_be(row) && is_source(row.count.into()) && others(row) <= row.count.into())
    {
        return Ok(Some(rows.remove(at)));
    }
    // ROLLUP's total leads a falling list that was cut off.
    if is_null(&rows[0].key)
        && rows[1..].iter().any(|row| is_null(&row.key))
        && u128::from(rows[0].count) > others(&rows[0])
    {
        return Ok(Some(rows.remove(0)));
    }
    if !could_be(last) {
        return Ok(None);
    }
    let breaks_order =
        listed.is_sorted_by(|a, b| a.count >= b.count) && listed[0].count > listed[listed.len() - 1].count;
    match last.count > listed[listed.len() - 1].count && breaks_order {
        true if is_among(&REMAINDERS, &last.key) => {
            ambiguous(last, "ends a falling list, as the sum of the other keys would")
        }
        true if u128::from(last.count) > others(last) => {
            ambiguous(last, "ends a falling list and outweighs it, as a total would")
        }
        _ => Ok(None),
    }
}
