use async_trait::async_trait;
use bytes::Bytes;
use rusqlite::{OptionalExtension, params};
use vouch_core::{
    StoreError, Workspace,
    ports::{BlobRef, Blobs},
};

use crate::Database;

#[async_trait]
impl Blobs for Database {
    async fn put(&self, workspace: &Workspace, blob: &BlobRef, content: Bytes) -> Result<(), StoreError> {
        let path = blob.path(workspace);
        self.writer
            .write(move |connection| {
                let mut insert =
                    connection.prepare_cached("INSERT INTO blobs VALUES (?1, ?2) ON CONFLICT DO NOTHING")?;
                insert.execute(params![path, &content[..]])?;
                Ok(())
            })
            .await
    }

    async fn delete_folder(&self, workspace: &Workspace, folder: &str) -> Result<(), StoreError> {
        // `0` is the character after `/`.
        let range = [format!("{workspace}/{folder}/"), format!("{workspace}/{folder}0")];
        let sql = "DELETE FROM blobs WHERE path >= ?1 AND path < ?2";
        self.writer.write(move |connection| Ok(connection.prepare_cached(sql)?.execute(range).map(drop)?)).await
    }

    async fn get(&self, workspace: &Workspace, blob: &BlobRef) -> Result<Option<Bytes>, StoreError> {
        self.read(|connection| {
            let mut select = connection.prepare_cached("SELECT content FROM blobs WHERE path = ?1")?;
            select.query_row([blob.path(workspace)], |row| row.get::<_, Vec<u8>>(0).map(Bytes::from)).optional()
        })
    }
}
