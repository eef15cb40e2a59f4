//! Operators on known values.

use crate::data::DataValue;

/// On whole numbers, as the shell and the JVM have them.
pub fn whole(left: i64, operator: &str, right: i64) -> Option<i64> {
    match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        "%" => left.checked_rem(right),
        "**" => left.checked_pow(right.try_into().ok()?),
        "<<" => left.checked_mul(2_i64.checked_pow(right.try_into().ok()?)?),
        ">>" => left.checked_shr(right.try_into().ok()?),
        _ => None,
    }
}

pub fn number(text: &str) -> Option<DataValue> {
    let text = text.replace('_', "");
    let text = text.trim_end_matches(['L', 'l']);
    let float = || text.trim_end_matches(['d', 'D', 'f', 'F']).parse().ok().filter(|it: &f64| it.is_finite());
    text.parse().ok().map(DataValue::Int).or_else(|| float().map(DataValue::Float))
}

pub fn float(value: &DataValue) -> Option<f64> {
    match value {
        DataValue::Int(number) => Some(*number as f64),
        DataValue::Float(number) => Some(*number),
        _ => None,
    }
}

pub fn apply(left: &DataValue, operator: &str, right: &DataValue, is_python: bool) -> Option<DataValue> {
    match (left, operator, right) {
        (DataValue::Int(_), "/", DataValue::Int(_)) if is_python => {}
        (DataValue::Int(left), "//", DataValue::Int(right @ 1..)) => {
            return Some(DataValue::Int(left.div_euclid(*right)));
        }
        (DataValue::Int(..0), "%", _) | (_, "%", DataValue::Int(..0)) => return None,
        (DataValue::Int(left), _, DataValue::Int(right)) => return whole(*left, operator, *right).map(DataValue::Int),
        _ => {}
    }
    let (left, right) = float(left).zip(float(right))?;
    let result = match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        "//" => (left / right).floor(),
        "**" => left.powf(right),
        _ => return None,
    };
    result.is_finite().then_some(DataValue::Float(result))
}
