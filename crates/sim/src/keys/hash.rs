//! Where a key lands. Mirrors `Murmur3Hash` with `HashPartitioning`, `HashPartitioner`, and
//! PySpark's `portable_hash`, except that Python's hash of a string, which differs between Python
//! releases, is stood in for by Java's.

use crate::application::KeyValue;

const SQL_SEED: u32 = 42;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hasher {
    Sql,
    Rdd,
    Python,
}

fn mix(hash: u32, word: u32) -> u32 {
    let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
    (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
}

fn avalanche(hash: u32, length: u32) -> u32 {
    let hash = hash ^ length;
    let hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
    hash ^ (hash >> 16)
}

pub fn murmur3_int(value: u32, seed: u32) -> u32 {
    avalanche(mix(seed, value), 4)
}

fn murmur3(key: &KeyValue, seed: u32) -> u32 {
    match key {
        KeyValue::Int(value) => murmur3_int(*value as u32, seed),
        KeyValue::Long(value) | KeyValue::StandIn(value) => {
            avalanche(mix(mix(seed, *value as u32), (*value >> 32) as u32), 8)
        }
        KeyValue::Text(text) => {
            // Unlike standard Murmur3, Spark mixes each byte of the tail as a signed word.
            let (words, tail) = text.as_bytes().as_chunks::<4>();
            let words = words.iter().map(|word| u32::from_le_bytes(*word));
            let tail = tail.iter().map(|&byte| byte as i8 as u32);
            avalanche(words.chain(tail).fold(seed, mix), text.len() as u32)
        }
    }
}

/// `hashCode` of the key, or of the Scala pair of key and salt.
pub fn java_hash(key: &KeyValue, salt: Option<u32>) -> u32 {
    let text_hash = |text: &str| text.encode_utf16().fold(0u32, |h, unit| h.wrapping_mul(31).wrapping_add(unit.into()));
    let plain = match key {
        KeyValue::Int(value) => *value as u32,
        // Inside a pair Scala hashes a long that fits an int as that int.
        KeyValue::Long(value) | KeyValue::StandIn(value) if salt.is_some() && i32::try_from(*value).is_ok() => {
            *value as u32
        }
        KeyValue::Long(value) | KeyValue::StandIn(value) => (*value ^ ((*value as u64) >> 32) as i64) as u32,
        KeyValue::Text(text) => text_hash(text),
    };
    salt.map_or(plain, |salt| avalanche(mix(mix(0xcafe_babe, plain), salt), 2))
}

/// The hash of a key, which is `None` for null, with its salt if it has one.
pub fn hash(hasher: Hasher, key: Option<&KeyValue>, salt: Option<u32>) -> i64 {
    match (hasher, key) {
        (Hasher::Sql, _) => {
            let hash = key.map_or(SQL_SEED, |key| murmur3(key, SQL_SEED));
            i64::from(salt.map_or(hash, |salt| murmur3_int(salt, hash)) as i32)
        }
        (Hasher::Python, Some(KeyValue::Long(value) | KeyValue::StandIn(value))) if salt.is_none() => {
            value % ((1 << 61) - 1)
        }
        (_, key) => i64::from(java_hash(key.unwrap_or(&KeyValue::Int(0)), salt) as i32),
    }
}

pub fn partition(hasher: Hasher, key: Option<&KeyValue>, salt: Option<u32>, partitions: u32) -> u32 {
    hash(hasher, key, salt).rem_euclid(partitions.into()) as u32
}
