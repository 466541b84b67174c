//! Secrets in the places where people and agents write them, and text that only resembles one.

use super::mask;

/// `§` stands for the secret.
const LONG_SECRETS: &[&str] = &[
    "key sk-ant-api03-§ ok",
    "ghp_§",
    r#""one\nghp_§""#,
    "SG.§.§",
    "curl -H 'Authorization: Bearer §'",
    r#"{\"Authorization\": \"Basic §\"}"#,
    "curl -H 'Authorization: §' x",
    "git clone https://§@github.com/acme/api",
    "-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----",
    "aws configure set aws_secret_access_key § --profile x",
    "https://x.example/a?key=§&b=1",
    r#"{"stripeKey": "§"}"#,
    "the password: § is new",
];
const ANY_SECRETS: &[&str] = &[
    "postgres://app:§@db/x",
    "redis://:§@§@cache",
    "postgres://app:ab/§@db/x",
    "- **Password:** §",
    "- `API_KEY`: `§`",
    "**DB_PASS**=§",
    "const apiKey: string = \"§\";",
    r#"{"name": "DB_PASSWORD", "value": "§"}"#,
    "- name: DB_PASSWORD\n  value: §",
    "echo § | docker login -u me --password-stdin",
    "gh secret set NAME --body §",
    "curl -b 'session=§' x",
    r#"get(url, auth=("bob", "§"))"#,
    "deploy --token § --yes",
    "deploy --client-secret='§ §' --yes",
    "export DB_PASSWORD=§",
    "DB_PASS=§ npm start",
    "db_pass = §",
    "STRIPE_KEY=§",
    "SECRET_KEY_BASE=§",
    "API_KEY_2=\"§ §\"",
    "PGPASSWORD=§ psql",
    "MYSQL_PWD=§",
    "os.environ['APP_SECRET'] = '§'",
    "Server=db;User Id=sa;Password=§;",
    "//registry.example/:_authToken=§",
    r#"{"api_key": "§"}"#,
    r#"{"password":"a\"§"}"#,
    r#"{\"password\": \"§ §\"}"#,
    r#"{\\\"accessToken\\\":\\\"§\\\"}"#,
    r#"{"command": "A=1\nDB_PASS=§\nB_PASS=\"§ §\""}"#,
    "  token: §\nnext: 1",
    "curl -H 'x-api-key: §' https://x.example",
    r#"curl -H \"PRIVATE-TOKEN: §\" https://x.example"#,
    "curl -H 'Cookie: a=b; session=§' x",
    "curl -u admin:§ x",
    "curl -su 'admin:§ §' x",
    "curl --user=admin:§ x",
    "curl -uadmin:§ x",
    "http -a admin:§ x",
    "mysql -uroot -p§ app",
    "mysqldump -h db \\\n  -p'§ §' app",
    "sshpass -p § ssh box",
    "docker login -u me -p § x",
    "redis-cli -h x -a §",
    "openssl enc -pass pass:§",
    "CREATE USER a IDENTIFIED BY '§';",
    "ALTER ROLE a WITH PASSWORD '§';",
    "machine x login me password §",
    "<password>§</password>",
    "https://hooks.slack.com/services/T0/B0/§",
    r"https:\/\/hooks.slack.com\/services\/T0\/B0\/§",
    "https://discord.com/api/webhooks/12/§",
];

#[test]
fn secrets_are_masked_once_and_whole() {
    let random = "Zq7".repeat(8);
    let long = LONG_SECRETS.iter().chain(ANY_SECRETS).map(|text| text.replace('§', &random));
    let short = ANY_SECRETS.iter().map(|text| text.replace('§', "Zqhunter"));
    let wrong: Vec<_> = (long.chain(short).map(|text| mask(&text)))
        .filter(|masked| masked.contains("Zq") || mask(masked) != *masked)
        .collect();
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn what_stands_around_a_secret_is_kept() {
    assert_eq!(mask("DB_PASS=é1 npm start"), "DB_PASS=[secret] npm start");
    assert_eq!(mask(r#"{\"token\":\"a\",\"n\":1}"#), r#"{\"token\":\"[secret]\",\"n\":1}"#);
    assert_eq!(mask("postgres://app:a@db/x"), "postgres://app:[secret]@db/x");
}

#[test]
fn links_commits_and_talk_of_secrets_are_left_alone() {
    for text in [
        "The token: refresh is broken in https://github.com/acme/api/pull/12 at",
        "0123456789abcdef0123456789abcdef01234567, a task-with-a-long-hyphenated-name",
        "Tests pass: https://github.com/acme/api/pull/12. Fixed the token: acme/api#12",
        "Use Bearer authentication. PRIMARY_KEY=id; docker run -u 1000:1000 x",
        "curl http://localhost:4873/@acme/api",
        "I refreshed the token acme/api#12 uses",
        "mkdir -p src && ssh -p 2222 box && git push -u origin main && mysql -p app",
        "KEYBOARD=us BYPASS=1 PASSED=3 PWD=/tmp max_tokens=4096 sort_key=name KEY_FILE=a.pem",
        "export API_KEY=$OTHER; Token::new(); git commit --author=dev2@example.com",
    ] {
        assert_eq!(mask(text), text);
    }
}
