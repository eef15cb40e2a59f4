//! The codecs that event logs come in, told apart by their first bytes, since downloads lose
//! their suffixes. Spark's lz4, snappy and lzf streams have framings of their own.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

const LZ4_MAGIC: &[u8] = b"LZ4Block";
const SNAPPY_MAGIC: &[u8] = b"\x82SNAPPY\0";
const LZF_MAGIC: &[u8] = b"ZV";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const LZ4_CHECKSUM_SEED: u32 = 0x9747_b28c;
/// lz4-java's own limit. It keeps a damaged length from allocating gigabytes.
const MAX_BLOCK_BYTES: usize = 32 << 20;
const BUFFER_BYTES: usize = 256 << 10;

/// The unpacked bytes of `raw`.
pub fn unpack<'a>(mut raw: impl Read + 'a) -> io::Result<Box<dyn BufRead + 'a>> {
    let mut head = Vec::new();
    raw.by_ref().take(8).read_to_end(&mut head)?;
    let input = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(head.clone()).chain(raw));
    let buffered = |reader: Box<dyn Read + 'a>| BufReader::with_capacity(BUFFER_BYTES, reader);
    Ok(if head.starts_with(ZSTD_MAGIC) {
        Box::new(buffered(Box::new(zstd::Decoder::with_buffer(input)?)))
    } else if head.starts_with(GZIP_MAGIC) {
        let decoder = flate2::bufread::MultiGzDecoder::new(input);
        Box::new(buffered(Box::new(decoder)))
    } else if head.starts_with(LZ4_MAGIC) {
        Box::new(Blocks::new(input, lz4_block))
    } else if head.starts_with(SNAPPY_MAGIC) {
        Box::new(Blocks::new(input, snappy_block))
    } else if head.starts_with(LZF_MAGIC) {
        Box::new(Blocks::new(input, lzf_block))
    } else {
        Box::new(input)
    })
}

type NextBlock = fn(&mut dyn Read) -> io::Result<Vec<u8>>;

/// A stream of blocks that are unpacked one at a time. A block may be empty.
struct Blocks<R> {
    input: R,
    next: NextBlock,
    block: Cursor<Vec<u8>>,
}

impl<R> Blocks<R> {
    fn new(input: R, next: NextBlock) -> Self {
        let block = Cursor::default();
        Self { input, next, block }
    }
}

impl<R: BufRead> BufRead for Blocks<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.block.fill_buf()?.is_empty() && !self.input.fill_buf()?.is_empty() {
            self.block = Cursor::new((self.next)(&mut self.input)?);
        }
        self.block.fill_buf()
    }

    fn consume(&mut self, bytes: usize) {
        self.block.consume(bytes);
    }
}

impl<R: BufRead> Read for Blocks<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.block.read(out)
    }
}

fn damaged(what: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, what.to_string())
}

fn array<const N: usize>(input: &mut dyn Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn bounded(length: usize) -> io::Result<usize> {
    if length > MAX_BLOCK_BYTES {
        return Err(damaged("a block's length is impossible"));
    }
    Ok(length)
}

fn bytes(input: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; bounded(length)?];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// lz4-java's `LZ4BlockOutputStream`.
fn lz4_block(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    if array::<8>(input)? != LZ4_MAGIC {
        return Err(damaged("an lz4 block has no header"));
    }
    let [token] = array(input)?;
    let mut word = || array(input).map(u32::from_le_bytes);
    let (stored_bytes, original_bytes, checksum) = (word()?, word()?, word()?);
    let stored = bytes(input, stored_bytes as usize)?;
    let block = match token & 0xf0 {
        0x10 => stored,
        0x20 => lz4_flex::block::decompress(&stored, bounded(original_bytes as usize)?).map_err(damaged)?,
        _ => return Err(damaged("an lz4 block has an unknown method")),
    };
    let sum = twox_hash::XxHash32::oneshot(LZ4_CHECKSUM_SEED, &block) & 0x0fff_ffff;
    if !block.is_empty() && sum != checksum {
        return Err(damaged("an lz4 block fails its checksum"));
    }
    Ok(block)
}

/// snappy-java's `SnappyOutputStream`, whose header recurs where streams were joined.
fn snappy_block(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let first = array::<4>(input)?;
    if SNAPPY_MAGIC.starts_with(&first) {
        array::<12>(input)?;
        return Ok(Vec::new());
    }
    let stored = bytes(input, u32::from_be_bytes(first) as usize)?;
    bounded(snap::raw::decompress_len(&stored).map_err(damaged)?)?;
    snap::raw::Decoder::new().decompress_vec(&stored).map_err(damaged)
}

/// compress-lzf's `LZFChunk`.
fn lzf_block(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let length = |input: &mut dyn Read| array(input).map(|b| usize::from(u16::from_be_bytes(b)));
    let (header, stored_bytes) = (array::<3>(input)?, length(input)?);
    match &header {
        b"ZV\0" => bytes(input, stored_bytes),
        b"ZV\x01" => {
            let original_bytes = length(input)?;
            lzf::decompress(&bytes(input, stored_bytes)?, original_bytes).map_err(damaged)
        }
        _ => Err(damaged("an lzf chunk has no header")),
    }
}
