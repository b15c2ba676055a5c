use bytes::Bytes;
use vouch_core::{
    Digest,
    ports::{BlobRef, Blobs},
};

use super::new_workspace;

fn blob(folder: &str, content: &[u8]) -> BlobRef {
    BlobRef { folder: folder.into(), sha256: Digest::of(content), bytes: content.len() }
}

pub async fn blobs_come_back_whole(blobs: &dyn Blobs) {
    let workspace = new_workspace();
    for content in [Bytes::new(), (0..3_000_000u32).map(|n| n as u8).collect()] {
        let blob = blob("jobs/one", &content);
        assert_eq!(blobs.get(&workspace, &blob).await.unwrap(), None);
        let put = || blobs.put(&workspace, &blob, content.clone());
        futures::try_join!(put(), put()).unwrap();
        put().await.unwrap();
        assert_eq!(blobs.get(&workspace, &blob).await.unwrap(), Some(content));
    }
}

pub async fn blobs_stay_in_their_workspace(blobs: &dyn Blobs) {
    let (workspace, secret) = (new_workspace(), blob("jobs/one", b"secret"));
    blobs.put(&workspace, &secret, Bytes::from_static(b"secret")).await.unwrap();
    assert_eq!(blobs.get(&new_workspace(), &secret).await.unwrap(), None);
    assert_eq!(blobs.get(&workspace, &blob("jobs/two", b"secret")).await.unwrap(), None);
}

pub async fn a_folder_is_deleted_alone(blobs: &dyn Blobs) {
    let (workspace, other) = (new_workspace(), new_workspace());
    let places =
        [(&workspace, blob("jobs/1", b"x")), (&workspace, blob("jobs/10", b"x")), (&other, blob("jobs/1", b"x"))];
    for (workspace, blob) in &places {
        blobs.put(workspace, blob, Bytes::from_static(b"x")).await.unwrap();
    }
    blobs.delete_folder(&workspace, "jobs/1").await.unwrap();
    for ((workspace, blob), stays) in places.iter().zip([false, true, true]) {
        assert_eq!(blobs.get(workspace, blob).await.unwrap().is_some(), stays);
    }
}
