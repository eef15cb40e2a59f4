//! Figures and lists inside sentences.

/// Words that Spark's SQL reads as something else where a column or a table stands: the reserved ones in the
/// table of its "ANSI Compliance" page, and the constants.
const SQL_WORDS: &str = "all and anti any as authorization both case cast check collate collation column constraint create \
    cross cube current_date current_time current_timestamp current_user distinct else end escape except execute false fetch \
    filter for foreign from full grant group grouping having in inner intersect interval into is join lateral leading left \
    minus natural not null offset on only or order outer overlaps primary recursive references right rollup select semi \
    session_user some table then time to trailing true union unique unknown user using when where with";

/// A column's or a table's name as Spark's SQL, and PySpark's `col`, take it.
pub fn identifier(name: &str) -> String {
    let is_word =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match is_word && !SQL_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(name)) {
        true => name.into(),
        false => format!("`{}`", name.replace('`', "``")),
    }
}

/// The text on one line, with nothing that a terminal would obey.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// `a`, `a and b`, `a, b and c`.
pub fn and_list<T: AsRef<str>>(items: &[T]) -> String {
    let words: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

pub fn percent(share: f64) -> String {
    // Adding zero turns a rounded -0 into 0.
    format!("{}%", (share * 100.0).round() + 0.0)
}

/// A figure with about three significant digits.
pub fn figure(value: f64) -> String {
    let decimals = match value.abs() {
        v if v >= 100.0 || v == 0.0 => 0,
        v if v >= 10.0 => 1,
        v if v >= 0.1 => 2,
        v if v >= 0.001 => 4,
        _ => 6,
    };
    format!("{value:.decimals$}")
}

/// A symbol goes before the figure, and a code such as EUR after it.
pub fn in_currency(amount: f64, currency: &str) -> String {
    match currency {
        "$" | "€" | "£" | "¥" | "₹" => {
            format!("{}{currency}{}", if amount < 0.0 { "-" } else { "" }, figure(amount.abs()))
        }
        _ => format!("{} {currency}", figure(amount)).trim_end().into(),
    }
}

pub fn plural(count: u64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", crate::units::format_count(count))
}

/// One word for a POSIX shell. Unlike `shell_words::quote`, it leaves `KEY=VALUE` bare.
pub fn shell_word(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "._-+=/:,".contains(c);
    match !word.is_empty() && word.chars().all(plain) {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn money_is_written_as_people_write_it() {
        let amounts = [(1.5, "$"), (-12.0, "€"), (0.00004, "$"), (250.0, "EUR"), (2.0, "")];
        let written = amounts.map(|(amount, currency)| in_currency(amount, currency));
        assert_eq!(written, ["$1.50", "-€12.0", "$0.000040", "250 EUR", "2.00"]);
    }
}
