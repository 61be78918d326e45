//! Comparing two images pixel by pixel. No I/O happens here.

use std::io::Cursor;

use image::{ImageFormat, ImageReader, Limits, Rgba, RgbaImage};

const MAX_BYTES: usize = 20 * 1024 * 1024;
/// The most pixels in an image, which is enough for a screenshot of a long page. Three images of
/// this size take under 200 MB.
const MAX_PIXELS: u64 = 16_000_000;
const MARK: Rgba<u8> = Rgba([255, 0, 80, 255]);

/// The result of comparing two images.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ImageDifference {
    /// The number of changed pixels. A pixel that only one of the images has counts as changed.
    pub changed: u64,
    /// The number of pixels that either image has.
    pub total: u64,
    pub resized: bool,
    /// A PNG of the later image, faded, with the changed pixels in red.
    pub image: Vec<u8>,
}

/// Compares two PNG or JPEG images, at 8 bits a channel. An error is a reason that can be shown to
/// the user.
pub fn compare(before: &[u8], after: &[u8]) -> Result<ImageDifference, String> {
    let before = decode(before).map_err(|why| format!("the earlier image {why}"))?;
    let after = decode(after).map_err(|why| format!("the later image {why}"))?;
    let width = before.width().max(after.width());
    let height = before.height().max(after.height());
    check_size(width, height).map_err(|why| format!("the area of both images {why}"))?;
    let mut changed = 0;
    let mut total = 0;
    let marked = RgbaImage::from_fn(width, height, |x, y| {
        let old = visible_pixel(&before, x, y);
        let new = visible_pixel(&after, x, y);
        total += u64::from(old.is_some() || new.is_some());
        changed += u64::from(old != new);
        if old == new { faded(new.unwrap_or_default()) } else { MARK }
    });
    let mut image = Cursor::new(Vec::new());
    marked
        .write_to(&mut image, ImageFormat::Png)
        .map_err(|error| format!("the difference cannot be drawn ({error})"))?;
    let resized = before.dimensions() != after.dimensions();
    Ok(ImageDifference { changed, total, resized, image: image.into_inner() })
}

fn decode(bytes: &[u8]) -> Result<RgbaImage, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("is over {} MB", MAX_BYTES >> 20));
    }
    let Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) = image::guess_format(bytes) else {
        return Err("is neither a PNG nor a JPEG".into());
    };
    let reader = || {
        let mut limits = Limits::default();
        limits.max_alloc = Some(MAX_PIXELS * 8);
        let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
        reader.limits(limits);
        reader
    };
    let unreadable = |error: image::ImageError| format!("cannot be read ({error})");
    // A few bytes can claim any size, so the header is checked before anything is unpacked.
    let (width, height) = reader().into_dimensions().map_err(unreadable)?;
    check_size(width, height)?;
    Ok(reader().decode().map_err(unreadable)?.into_rgba8())
}

fn check_size(width: u32, height: u32) -> Result<(), String> {
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(format!("is too large ({width} by {height} pixels)"));
    }
    Ok(())
}

/// The pixel at `x` and `y`, if the image has one. All wholly transparent pixels are made equal,
/// since their colour is an accident of the encoder.
fn visible_pixel(image: &RgbaImage, x: u32, y: u32) -> Option<[u8; 4]> {
    image.get_pixel_checked(x, y).map(|pixel| if pixel.0[3] == 0 { [0; 4] } else { pixel.0 })
}

/// The pixel as a pale grey, against which the marks stand out.
fn faded([red, green, blue, alpha]: [u8; 4]) -> Rgba<u8> {
    let darkness = 255 - (u32::from(red) + u32::from(green) + u32::from(blue)) / 3;
    let grey = 255 - (darkness * u32::from(alpha) / 255 / 4) as u8;
    Rgba([grey, grey, grey, 255])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const WHITE: [u8; 4] = [255; 4];
    const BLACK: [u8; 4] = [0, 0, 0, 255];

    fn png(width: u32, pixels: &[[u8; 4]]) -> Vec<u8> {
        let image = RgbaImage::from_raw(width, pixels.len() as u32 / width, pixels.concat());
        let mut bytes = Cursor::new(Vec::new());
        image.unwrap().write_to(&mut bytes, ImageFormat::Png).unwrap();
        bytes.into_inner()
    }

    #[test]
    fn changed_pixels_are_counted_and_marked() {
        for (before, after, expected) in [
            (png(2, &[WHITE, BLACK]), png(2, &[WHITE, BLACK]), (0, 2, false)),
            (png(2, &[WHITE, BLACK]), png(2, &[WHITE, WHITE]), (1, 2, false)),
            (png(1, &[[9, 9, 9, 0]]), png(1, &[[0; 4]]), (0, 1, false)),
            (png(2, &[WHITE, WHITE]), png(1, &[WHITE, WHITE]), (2, 3, true)),
        ] {
            let found = compare(&before, &after).unwrap();
            assert_eq!((found.changed, found.total, found.resized), expected);
            let marks = decode(&found.image).unwrap().pixels().filter(|it| **it == MARK).count();
            assert_eq!(marks as u64, found.changed);
        }
    }

    #[test]
    fn a_jpeg_is_read() {
        let mut bytes = Cursor::new(Vec::new());
        image::RgbImage::new(8, 8).write_to(&mut bytes, ImageFormat::Jpeg).unwrap();
        assert_eq!(compare(bytes.get_ref(), bytes.get_ref()).unwrap().total, 64);
    }

    #[test]
    fn a_huge_or_broken_image_gives_its_reason() {
        let tall = png(1, &[WHITE; 4001]);
        for (after, expected) in [
            (b"GIF89a".to_vec(), "the later image is neither"),
            (tall[..40].to_vec(), "the later image cannot be read"),
            (vec![0; MAX_BYTES + 1], "the later image is over 20 MB"),
            (png(4001, &[WHITE; 4001]), "the area of both images is too large"),
        ] {
            let why = compare(&tall, &after).unwrap_err();
            assert!(why.starts_with(expected), "{why}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn damage_never_panics(at: prop::sample::Index, byte: u8) {
            let intact = png(2, &[WHITE, BLACK]);
            let mut damaged = intact.clone();
            damaged[at.index(intact.len())] = byte;
            if let Ok(found) = compare(&intact, &damaged) {
                prop_assert!(found.changed <= found.total);
            }
        }
    }
}
