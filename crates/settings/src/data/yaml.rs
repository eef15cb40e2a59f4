//! YAML as data, with its aliases and merge keys resolved.

use super::{Data, DataValue, check_depth};
use crate::findings::{Findings, ReadOutcome};
use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle};
use std::collections::HashMap;
use std::sync::LazyLock;

/// A list of the text's documents.
pub fn parse(text: &str, findings: &mut Findings) -> ReadOutcome<Data> {
    let start = findings.start;
    // Kubernetes' parser, unlike the standard, takes a closing bracket that is not indented.
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| crate::syntax::regex(r"(?m)^( *)([\]}],? *)$"));
    let text = findings.unknowns.in_template(text);
    let text = CLOSING.replace_all(&text, "$1   $2");
    let mut anchors: HashMap<usize, Data> = HashMap::new();
    // Each collection that is still open, with its anchor. A map's keys and values alternate.
    let mut open = vec![(Vec::new(), 0, start)];
    for event in Parser::new_from_str(&text) {
        let (event, span) = event.map_err(|error| {
            let place = start.below(error.marker().line().saturating_sub(1));
            place.other_form(format!("this is not valid YAML: {}", error.info()))
        })?;
        let place = start.below(span.start.line().saturating_sub(1));
        let (data, anchor) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((Vec::new(), anchor, place));
                check_depth(open.len(), place)?;
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (items, anchor, place) = open.pop().expect("the parser ends only what it began");
                let value = if event == Event::MappingEnd { map(items, findings)? } else { DataValue::List(items) };
                (Data { value, place }, anchor)
            }
            Event::Scalar(text, ScalarStyle::Plain, anchor, _) if ["", "~", "null"].contains(&&*text) => {
                (Data { value: DataValue::Null, place }, anchor)
            }
            // Such as CloudFormation's `!Ref`.
            Event::Scalar(text, _, anchor, Some(tag)) if tag.handle == "!" && tag.suffix != "Sub" => {
                let source = format!("!{} {text}", tag.suffix);
                (Data::text(findings.unknowns.add(&source, "is filled in elsewhere"), place), anchor)
            }
            Event::Scalar(text, _, anchor, _) => (Data::text(text, place), anchor),
            Event::Alias(anchor) => {
                let data = anchors
                    .get(&anchor)
                    .ok_or_else(|| place.problem("this alias stands within its own anchor. Write its value out"))?;
                findings.spend(data.weight(), place)?;
                (data.clone(), 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            findings.spend(data.weight(), place)?;
            anchors.insert(anchor, data.clone());
        }
        open.last_mut().expect("the list of documents stays open").0.push(data);
    }
    Ok(Data { value: DataValue::List(open.swap_remove(0).0), place: start })
}

fn map(items: Vec<Data>, findings: &mut Findings) -> ReadOutcome<DataValue> {
    let (mut entries, mut merged): (Vec<(String, Data)>, _) = (Vec::new(), Vec::new());
    let mut items = items.into_iter();
    while let Some((key, data)) = items.next().zip(items.next()) {
        match key.scalar().unwrap_or_default() {
            key if key == "<<" => {
                merged.extend([&data].into_iter().chain(data.items()).flat_map(Data::entries).cloned())
            }
            key => entries.push((key, data)),
        }
    }
    for (key, data) in merged {
        findings.spend(entries.len(), data.place)?;
        if entries.iter().all(|entry| entry.0 != key) {
            entries.push((key, data));
        }
    }
    Ok(DataValue::Map(entries))
}
