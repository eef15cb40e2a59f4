//! A changed scenario as a file again.

use super::Scenario;
use super::questions::check_key;
use super::tree::{TreeEntry, TreeNode, TreeValue};
use toml_edit::{DocumentMut, Item, TableLike};

impl Scenario {
    /// The scenario as a file, changes included and comments kept.
    pub fn to_toml(&self) -> String {
        let mut document: DocumentMut = self.file.text.parse().unwrap_or_default();
        let (before, mut now) = (TreeNode::parse(&self.file.text).ok(), self.root.clone());
        let settings = self.conf.entries().map(|e| TreeEntry {
            key: e.name.as_str().into(),
            key_span: None,
            node: TreeNode::scalar(&e.text),
        });
        let mut settings: Vec<TreeEntry> = settings.collect();
        let kept = nest_like(self.root.get("conf").map_or(&[], TreeNode::entries), "", &mut settings);
        *now.slot("conf") = TreeNode::table([kept, settings].concat());
        self.drop_stale_questions(&mut now);
        if now.get("step").is_some_and(|steps| steps.span.is_none()) {
            document.remove("step");
        }
        update(document.as_table_mut(), before.as_ref(), &now, true);
        document.to_string()
    }

    /// Takes out what was written against the job as it was, and would now be an error.
    fn drop_stale_questions(&self, now: &mut TreeNode) {
        let names = self.study.variants.iter().map(|variant| &variant.name);
        let changed: Vec<_> =
            names.map(|name| self.variant(name).ok().filter(|_| self.applied_variant.is_none())).collect();
        if changed.iter().any(Option::is_none) {
            let mut changed = changed.iter();
            now.slot("variant").items_mut().retain(|_| changed.next().is_some_and(Option::is_some));
        }
        let mut keep = |section: &str, usable: &dyn Fn(&TreeEntry) -> bool| {
            let entries = now.get(section).map(TreeNode::flatten).unwrap_or_default();
            if !entries.iter().all(usable) {
                *now.slot(section) = TreeNode::table(entries.into_iter().filter(usable).collect());
            }
        };
        keep("sweep", &|axis| match &*axis.key {
            "variant" => changed.iter().all(Option::is_some),
            key => changed.iter().flatten().chain([self]).any(|job| check_key(&job.root, key).is_ok()),
        });
        keep("days", &|day| day.node.items().iter().all(|end| self.with(&[(&day.key, end.to_text())]).is_ok()));
    }
}

/// Takes out the settings that the file has too, nested as its dotted keys nest them.
fn nest_like(file: &[TreeEntry], prefix: &str, settings: &mut Vec<TreeEntry>) -> Vec<TreeEntry> {
    let nest = |entry: &TreeEntry| {
        let name = format!("{prefix}{}", entry.key);
        let node = match &entry.node.value {
            TreeValue::Table(inner) => TreeNode::table(nest_like(inner, &(name + "."), settings)),
            _ => settings.remove(settings.iter().position(|s| *s.key == name)?).node,
        };
        Some(TreeEntry { node, ..entry.clone() })
    };
    file.iter().filter_map(nest).collect()
}

/// Makes `table`, which reads as `before`, read as `now`.
fn update(table: &mut dyn TableLike, before: Option<&TreeNode>, now: &TreeNode, top: bool) {
    let gone = table.iter().map(|(key, _)| key.to_owned()).filter(|key| now.get(key).is_none());
    for key in gone.collect::<Vec<_>>() {
        table.remove(&key);
    }
    for TreeEntry { key, node, .. } in now.entries() {
        let fresh = || Item::Value(node.to_toml());
        match table.get_mut(key) {
            Some(item) => update_item(item, before.and_then(|b| b.get(key)), node),
            None if top && matches!(&node.value, TreeValue::Table(entries) if entries.is_empty()) => {}
            None if top => {
                let section = match fresh().into_table() {
                    Ok(section) => Item::Table(section),
                    Err(item) => item.into_array_of_tables().map_or_else(|item| item, Item::ArrayOfTables),
                };
                table.insert(key, section);
            }
            None => {
                table.insert(key, fresh());
                tidy(table);
            }
        }
    }
}

/// In an inline table, the space before the brace would precede a comma once a key is added.
fn tidy(table: &mut dyn TableLike) {
    for (_, item) in table.iter_mut() {
        if let Some(decor) = item.as_value_mut().map(toml_edit::Value::decor_mut)
            && decor.suffix().and_then(|suffix| suffix.as_str()) == Some(" ")
        {
            decor.set_suffix("");
        }
    }
}

fn update_item(item: &mut Item, before: Option<&TreeNode>, now: &TreeNode) {
    if before.is_some_and(|before| before.to_text() == now.to_text()) {
        return;
    }
    if let (Some(tables), Some(before)) = (item.as_array_of_tables_mut(), before) {
        let now_at = |old: &TreeNode| now.items().iter().find(|node| node.span == old.span);
        let mut old = before.items().iter();
        tables.retain(|_| old.next().and_then(now_at).is_some());
        let kept = before.items().iter().filter_map(|old| Some((old, now_at(old)?)));
        for (table, (old, node)) in tables.iter_mut().zip(kept) {
            update(table, Some(old), node, false);
        }
    } else if let (Some(table), TreeValue::Table(_)) = (item.as_table_like_mut(), &now.value) {
        update(table, before, now, false);
    } else {
        let mut value = now.to_toml();
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
            // An import's word on where a value came from is not true of its replacement.
            let comment = old.decor().suffix().and_then(|suffix| suffix.as_str());
            if let Some((space, mark)) = comment.and_then(|comment| comment.split_once("# "))
                && ["measured", "inferred", "assumed"].contains(&mark.split(':').next().unwrap_or(mark))
            {
                value.decor_mut().set_suffix(format!("{space}# given"));
            }
        }
        *item = Item::Value(value);
    }
}
