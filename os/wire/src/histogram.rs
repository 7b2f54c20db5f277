//! The buckets of a latency histogram: each power of two is split into `2^precision` equal parts.

/// The bucket that holds a sample of `ticks`.
#[inline]
pub const fn bucket(ticks: u32, precision: u32) -> u32 {
    let shift = (ticks | 1 << precision).ilog2() - precision;
    (shift << precision) + (ticks >> shift)
}

/// The largest sample that `bucket` holds, or `None` for a bucket or precision out of range.
pub fn upper_bound(bucket: u32, precision: u32) -> Option<u32> {
    if precision > 8 || bucket > self::bucket(u32::MAX, precision) {
        return None;
    }
    let shift = (bucket >> precision).saturating_sub(1);
    let leading = u64::from(bucket - (shift << precision));
    u32::try_from(((leading + 1) << shift) - 1).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_tile_every_value_without_overlap() {
        for precision in 0..=4 {
            let last = bucket(u32::MAX, precision);
            for index in 0..last {
                let bound = upper_bound(index, precision).unwrap();
                assert_eq!(bucket(bound, precision), index);
                assert_eq!(bucket(bound + 1, precision), index + 1);
            }
            assert_eq!(upper_bound(last, precision), Some(u32::MAX));
            assert_eq!(upper_bound(last + 1, precision), None);
        }
    }
}
