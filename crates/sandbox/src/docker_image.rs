//! Gives an engine an image, one layer at a time.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use bollard::Docker;
use bollard::query_parameters::{
    BuildImageOptionsBuilder, ListImagesOptionsBuilder, RemoveImageOptions,
};
use futures_util::{StreamExt, TryStreamExt};
use sha2::{Digest, Sha256};
use tokio_util::io::{ReaderStream, SyncIoBridge};

use crate::{Error, Image};

const DOCKERFILE: &str = include_str!("../../../toolchain-images/Dockerfile");
const REPOSITORY: &str = "tussock-toolchain";
/// Tags of other versions that stay, for other checkouts and for going back: about three toolchains.
const SPARE_TAGS: usize = 24;

/// Builds the layers that the engine lacks, and returns the tag of the whole.
pub(crate) async fn ensure(docker: &Docker, image: &Image) -> Result<String, Error> {
    // A tag stands for a layer and all those below it.
    let mut chain = Sha256::new_with_prefix(DOCKERFILE);
    let mut tags = vec!["scratch".to_owned()];
    for layer in &image.layers {
        chain.update(format!("{}\n", layer.key));
        tags.push(format!("{REPOSITORY}:{}", hex::encode(&chain.clone().finalize()[..12])));
    }
    let mut present = image.layers.len();
    while present > 0 && docker.inspect_image(&tags[present]).await.is_err() {
        present -= 1;
    }
    let missing = image.layers.len() - present;
    if missing > 0 {
        eprintln!(
            "Sending the Docker engine {missing} of the toolchain's {} layers",
            image.layers.len()
        );
    }
    for (index, layer) in image.layers.iter().enumerate().skip(present) {
        build(docker, &tags[index], &layer.folder, &tags[index + 1]).await?;
    }
    if missing > 0 {
        prune(docker, &tags).await?;
    }
    Ok(tags.swap_remove(image.layers.len()))
}

async fn build(docker: &Docker, base: &str, layer: &Path, tag: &str) -> Result<(), Error> {
    let (reader, writer) = tokio::io::duplex(1 << 20);
    let (writer, layer) = (SyncIoBridge::new(writer), layer.to_owned());
    let packing = tokio::task::spawn_blocking(move || pack(&layer, writer));
    // A context that was cut short must fail the build, or half a layer would get the tag.
    let verdict = futures_util::stream::once(async move {
        packing.await??;
        Ok(bytes::Bytes::new())
    });
    let context = ReaderStream::with_capacity(reader, 1 << 18).chain(verdict);

    let arguments = HashMap::from([("BASE", base)]);
    let options = BuildImageOptionsBuilder::new().t(tag).buildargs(&arguments).forcerm(true);
    let options = options.dockerfile("Dockerfile").nocache(true).networkmode("none").build();
    let docker = docker.clone().with_timeout(Duration::from_secs(1800));
    let progress = docker.build_image(options, None, Some(bollard::body_try_stream(context)));
    Ok(progress.try_for_each(|_| std::future::ready(Ok(()))).await?)
}

fn pack(layer: &Path, writer: impl Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(BufWriter::with_capacity(1 << 18, writer));
    archive.follow_symlinks(false);
    archive.sparse(false);
    let mut header = tar::Header::new_gnu();
    header.set_size(DOCKERFILE.len() as u64);
    header.set_mode(0o644);
    archive.append_data(&mut header, "Dockerfile", DOCKERFILE.as_bytes())?;
    archive.append_dir_all("layer", layer)?;
    archive.into_inner()?.flush()
}

async fn prune(docker: &Docker, wanted: &[String]) -> Result<(), Error> {
    let options = ListImagesOptionsBuilder::new().all(true).build();
    let mut images = docker.list_images(Some(options)).await?;
    // Newest first, so that a layer's turn comes after those on top of it.
    images.sort_by_key(|image| std::cmp::Reverse(image.created));
    let is_stale =
        |tag: &&String| tag.starts_with(&format!("{REPOSITORY}:")) && !wanted.contains(tag);
    let stale =
        images.iter().filter_map(|image| Some((image, image.repo_tags.iter().find(is_stale)?)));
    let mut removed = Vec::new();
    for (image, tag) in stale.skip(SPARE_TAGS) {
        // A layer with others on top would free nothing, and its tag spares sending it again.
        let mut above = images.iter().filter(|other| other.parent_id == image.id);
        if above.all(|other| removed.contains(&&other.id))
            // The engine refuses if a container uses it.
            && docker.remove_image(tag, None::<RemoveImageOptions>, None).await.is_ok()
        {
            removed.push(&image.id);
        }
    }
    Ok(())
}
