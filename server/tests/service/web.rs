use std::fs;

use tussock_api::ProblemCode::NotFound;

use crate::support::Service;

#[tokio::test]
async fn the_app_is_served_compressed_and_cached_and_nothing_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let web = folder.path().join("dist");
    fs::create_dir_all(web.join("assets")).unwrap();
    fs::write(folder.path().join("planted"), "planted").unwrap();
    for name in
        ["index.html", "index.html.gz", "assets/a1.wasm", "assets/a1.wasm.br", "assets/a1.wasm.gz"]
    {
        fs::write(web.join(name), name).unwrap();
    }
    let service = Service::start_with(|config| config.web = Some(web)).await;
    let client = service.anonymous();

    for (accepted, file) in [("gzip, br", ".br"), ("gzip", ".gz"), ("identity", "")] {
        let asset = client.page("/assets/a1.wasm", accepted).await;
        assert_eq!(asset.ok().body, format!("assets/a1.wasm{file}").as_bytes());
        assert_eq!(asset.headers.contains_key("content-encoding"), !file.is_empty());
        assert_eq!(asset.headers["content-type"], "application/wasm");
        assert_eq!(asset.headers["vary"], "accept-encoding");
        assert!(asset.headers["cache-control"].to_str().unwrap().contains("immutable"));
    }
    for path in
        ["/", "/projects/123", "/account?x=1", "/assets", "/..%2fplanted", "/%00", "/index.html/x"]
    {
        let page = client.page(path, "gzip, br").await;
        assert_eq!(page.ok().body, b"index.html.gz", "{path}");
        assert_eq!(page.headers["cache-control"], "no-cache");
        assert!(
            page.headers["content-security-policy"].to_str().unwrap().contains("script-src 'self'")
        );
    }
    for path in ["/assets/gone.js", "/assets/..%2f..%2fplanted", "/assets/%00"] {
        let missing = client.page(path, "br").await;
        assert_eq!(missing.status, 404, "{path}");
        assert_eq!(missing.headers["cache-control"], "no-cache");
    }
    for path in ["/api/v1/nothing", "/api/v2/health", "/api/v1/guests"] {
        client.page(path, "br").await.refused(NotFound);
    }
    service.stop().await;
}
