//! Images. Each is a file that the daemon has decoded, so none is an SVG or anything else that can run.

use std::path::Path;

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::error::{Error, ErrorKind, Result};
use crate::web::request::PageRequest;

pub async fn in_text(page: PageRequest) -> Result<Response> {
    let image = page.ask("GetImage", json!({"URL": page.param("url")})).await?;
    reply_with_file(&image["path"]).await
}

pub async fn in_diff(page: PageRequest) -> Result<Response> {
    let params = json!({"Filename": page.param("file"), "Side": page.param("side"), "DiffID": page.param("diff"), "Since": page.has("since")});
    reply_with_file(&page.ask("GetChangedImage", params).await?["path"]).await
}

/// One of the three images of a changed snapshot. The file is named by the report, never by the request.
pub async fn in_report(page: PageRequest) -> Result<Response> {
    let feature: String = page.required("feature")?;
    let path: String = page.required("file")?;
    let which =
        page.param("which").filter(|which| ["before", "after", "difference"].contains(which));
    let outputs = page.ask("GetAIOutput", json!({"Feature": feature})).await?;
    let places = outputs["output"][&feature]["places"].as_array().into_iter().flatten();
    let images = places.map(|place| &place["images"]).find(|images| images["path"] == path);
    reply_with_file(images.zip(which).map_or(&Value::Null, |(images, which)| &images[which])).await
}

async fn reply_with_file(path: &Value) -> Result<Response> {
    let missing = || Error::new(ErrorKind::NotFound, "There is no such image", "reload the page");
    let path = Path::new(path.as_str().ok_or_else(missing)?);
    let bytes = tokio::fs::read(path).await.map_err(|why| Error::file(path, why))?;
    let format = image::guess_format(&bytes).map_err(|_| missing())?;
    Ok(([(CONTENT_TYPE, format.to_mime_type())], bytes).into_response())
}
