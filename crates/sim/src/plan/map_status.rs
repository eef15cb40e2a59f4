//! Block sizes as the driver and the fetcher see them. Mirrors `CompressedMapStatus` and
//! `HighlyCompressedMapStatus`; departs in taking a partition's blocks to differ only by chance.

use super::settings::Write;

const BASE: f64 = 1.1;

/// A size after `compressSize` and `decompressSize`.
pub fn rounded(bytes: f64) -> f64 {
    if bytes < 1.0 { 0.0 } else { BASE.powf((bytes.ln() / BASE.ln()).ceil().clamp(1.0, 255.0)).trunc() }
}

/// The mean reported size of blocks with this mean size and row count.
fn mean_rounded(bytes: f64, rows: f64) -> f64 {
    // Blocks that scatter over several steps of the scale are half a step high on average.
    let deviation = rows.max(1.0).sqrt().recip();
    if deviation > 0.04 {
        return bytes * (BASE - 1.0) / BASE.ln();
    }
    [-1.15, -0.32, 0.32, 1.15].iter().map(|quartile| rounded(bytes * (1.0 + quartile * deviation))).sum::<f64>() / 4.0
}

/// Each partition's reported size, from its true bytes and rows.
pub fn reported_sizes(partitions: &[(f64, f64)], maps: f64, write: &Write) -> Vec<f64> {
    let accurate = |&(bytes, rows): &(f64, f64)| mean_rounded(bytes / maps, rows / maps) * maps;
    if partitions.len() <= write.highly_compressed_above as usize {
        return partitions.iter().map(accurate).collect();
    }
    let mut threshold = write.accurate_block_bytes * maps;
    if write.accurate_block_factor > 0.0 {
        let mut sizes: Vec<f64> = partitions.iter().map(|partition| partition.0).collect();
        sizes.sort_by(|a, b| b.total_cmp(a));
        let hundredth = sizes[99.min(sizes.len() - 1)];
        threshold = threshold.min((write.accurate_block_factor * sizes[sizes.len() / 2]).max(hundredth));
    }
    let small = || partitions.iter().filter(|partition| partition.0 < threshold && partition.1 >= 0.5);
    let mean = small().map(|partition| partition.0).sum::<f64>() / small().count().max(1) as f64;
    let report = |partition: &(f64, f64)| match *partition {
        (bytes, _) if bytes >= threshold => accurate(partition),
        (_, rows) if rows >= 0.5 => mean,
        (bytes, _) => bytes,
    };
    partitions.iter().map(report).collect()
}
