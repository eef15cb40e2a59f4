//! Spark's settings: what the user set, over the defaults of a Spark release.

/// A Spark release, as far as it changes defaults and behaviour: `SparkVersion(3, 5)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SparkVersion(pub u8, pub u8);

/// Validated settings. Getters take a setting's current, full name and give what the user set,
/// else the release's default. A setting newer than the release gives the value that reproduces
/// that release's behaviour, whatever the user set.
#[derive(Clone, Debug)]
pub struct Conf {}

impl Conf {
    /// A size in bytes, whatever its bare unit; `None` if it is unset and has no default.
    pub fn bytes(&self, _name: &str) -> Option<i64> {
        todo!()
    }
    pub fn seconds(&self, _name: &str) -> Option<f64> {
        todo!()
    }
    pub fn int(&self, _name: &str) -> Option<i64> {
        todo!()
    }
    pub fn float(&self, _name: &str) -> Option<f64> {
        todo!()
    }
    pub fn flag(&self, _name: &str) -> bool {
        todo!()
    }
    /// The text of a word-valued setting, such as a codec or JVM options.
    pub fn text(&self, _name: &str) -> Option<&str> {
        todo!()
    }
    /// The value as the user typed it, if the user set it.
    pub fn given(&self, _name: &str) -> Option<&str> {
        todo!()
    }
}
