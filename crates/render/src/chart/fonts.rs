//! The fonts that a PNG is drawn with.

use ab_glyph::{Font, FontRef};
use anyhow::ensure;
use resvg::usvg::fontdb::{Database, Source};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The embedded font, then the user's, then the system's for characters that those lack.
#[derive(Clone)]
pub struct Fonts(Database);

impl Default for Fonts {
    fn default() -> Self {
        let mut database = Database::new();
        for bytes in [dejavu::sans::regular(), dejavu::sans::bold()] {
            database.load_font_source(Source::Binary(Arc::new(bytes)));
        }
        Self(database)
    }
}

impl Fonts {
    /// Adds the contents of a font file.
    pub fn add(&mut self, bytes: Vec<u8>) -> anyhow::Result<()> {
        let faces = self.0.load_font_source(Source::Binary(Arc::new(bytes)));
        ensure!(!faces.is_empty(), "it is not a TrueType or OpenType font");
        Ok(())
    }

    /// A database that draws as many of the characters as can be drawn, and those left over.
    pub(super) fn covering(&self, mut characters: BTreeSet<char>) -> (Database, Vec<char>) {
        let mut database = self.0.clone();
        strike_drawn(&database, &mut characters);
        if !characters.is_empty() {
            database.load_system_fonts();
            strike_drawn(&database, &mut characters);
        }
        (database, characters.into_iter().collect())
    }
}

fn strike_drawn(database: &Database, characters: &mut BTreeSet<char>) {
    for face in database.faces() {
        if characters.is_empty() {
            return;
        }
        database.with_face_data(face.id, |bytes, index| {
            if let Ok(font) = FontRef::try_from_slice_and_index(bytes, index) {
                characters.retain(|&c| font.glyph_id(c).0 == 0);
            }
        });
    }
}
