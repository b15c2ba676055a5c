use reqwest::Method;
use vouch_tests::client::{send, text};

use crate::start;

#[tokio::test]
async fn a_cookie_has_its_keys_rights_and_changes_nothing_without_the_csrf_token() {
    let (_stack, admin) = start().await;
    let reviewer = admin.with_role("reviewer").await;
    let sign_in = async || {
        let reply = send(reviewer.request(Method::POST, "/sign-in")).await;
        let cookie = reply.headers["set-cookie"].to_str().unwrap().to_owned();
        assert!(
            ["HttpOnly", "SameSite=Strict", "Secure"].iter().all(|flag| cookie.contains(flag))
                && !cookie.contains(&reviewer.key)
        );
        (cookie.split(';').next().unwrap().to_owned(), text(&reply.json(200)["csrf_token"]).to_owned())
    };
    let call = async |method, path: &str, cookie: &str, token: &str| {
        send(
            admin
                .http
                .request(method, format!("{}{path}", admin.base))
                .header("cookie", format!("other=1; {cookie}"))
                .header("x-csrf-token", token),
        )
        .await
    };
    let ((cookie, token), (other_cookie, other_token)) = (sign_in().await, sign_in().await);
    assert_eq!(call(Method::GET, "/sign-in", &cookie, "").await.json(200)["role"], "reviewer");
    call(Method::GET, "/keys", &cookie, "").await.problem(403);
    for wrong in ["", &other_token] {
        assert!(call(Method::POST, "/sessions", &cookie, wrong).await.problem(403).contains("CSRF"));
    }
    call(Method::POST, "/sessions", &cookie, &token).await.json(201);
    call(Method::POST, "/sign-in", &cookie, &token).await.problem(401);

    assert_eq!(call(Method::DELETE, "/sign-in", &cookie, &token).await.status, 204);
    call(Method::GET, "/analyses", &cookie, "").await.problem(401);
    call(Method::GET, "/analyses", &other_cookie, "").await.json(200);
    admin.delete(&format!("/keys/{}", reviewer.key.rsplit('_').nth(1).unwrap())).await.json(200);
    call(Method::GET, "/analyses", &other_cookie, "").await.problem(401);

    let page = admin.with_key("").get("/console").await;
    let policy = page.headers["content-security-policy"].to_str().unwrap();
    assert!(page.status == 200 && policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
}
