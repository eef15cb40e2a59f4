//! Operators on known values.

use crate::data::Value;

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

pub fn number(text: &str) -> Option<Value> {
    let text = text.replace('_', "");
    let text = text.trim_end_matches(['L', 'l']);
    let float = || text.trim_end_matches(['d', 'D', 'f', 'F']).parse().ok().filter(|it: &f64| it.is_finite());
    text.parse().ok().map(Value::Int).or_else(|| float().map(Value::Float))
}

pub fn float(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    }
}

pub fn apply(left: &Value, operator: &str, right: &Value, is_python: bool) -> Option<Value> {
    match (left, operator, right) {
        (Value::Int(_), "/", Value::Int(_)) if is_python => {}
        (Value::Int(left), "//", Value::Int(right @ 1..)) => return Some(Value::Int(left.div_euclid(*right))),
        (Value::Int(..0), "%", _) | (_, "%", Value::Int(..0)) => return None,
        (Value::Int(left), _, Value::Int(right)) => return whole(*left, operator, *right).map(Value::Int),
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
    result.is_finite().then_some(Value::Float(result))
}
