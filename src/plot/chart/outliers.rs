//! Which points of a scatter stand apart from the crowd, as the eye sees it.

/// A point is as isolated as this neighbour is far, so that two or three strays together still count.
const NEIGHBOUR: usize = 3;
/// As a share of the range of the points.
const LEAST_ISOLATION: f64 = 0.07;

/// The places of at most `most` points, the most isolated first.
pub fn outliers(points: &[(f64, f64)], most: usize) -> Vec<usize> {
    let range = |of: fn(&(f64, f64)) -> f64| {
        let values = points.iter().map(of);
        (values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)).max(f64::MIN_POSITIVE)
    };
    let width = range(|point| point.0);
    let height = range(|point| point.1);
    let isolation = |&(x, y): &(f64, f64)| {
        let mut distances =
            Vec::from_iter(points.iter().map(|other| ((other.0 - x) / width).hypot((other.1 - y) / height)));
        distances.sort_by(f64::total_cmp);
        // The first is the point itself.
        distances[NEIGHBOUR.min(points.len() - 1)]
    };
    let mut found = Vec::from_iter(points.iter().map(isolation).enumerate());
    found.retain(|&(_, isolation)| isolation >= LEAST_ISOLATION);
    found.sort_by(|one, other| other.1.total_cmp(&one.1));
    found.into_iter().take(most).map(|(place, _)| place).collect()
}
