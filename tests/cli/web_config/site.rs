//! A folder with a web configuration and its certificates.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use tempfile::TempDir;

use crate::support::{Run, Server, finish, run};

/// Both hashes are from libxcrypt.
pub const PASSWORD: &str = "s3cret:é";
pub const HASH: &str = "$2y$04$1gw5KYFnlfA4M1.NncCrZehaNTJ.lRmuAs8hfm1sOGiZVSLANdtsC";
pub const OTHER_PASSWORD: &str = "other";
pub const OTHER_HASH: &str = "$2a$05$/gCSt.VEeoYQCt86QBvEy.QmKHTWfPt.4D9FMgHzmoKd11ur0PWSa";

pub const TLS: &str = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n";
pub const P256: &str = "ec -pkeyopt ec_paramgen_curve:P-256";

pub struct Site(TempDir);

impl Site {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With the authority `ca`, and `server`, which it has issued.
    pub fn with_certificates() -> Self {
        let site = Self::new();
        site.authority("ca");
        site.issue("server", "ca", "IP:127.0.0.1", P256);
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn configure(&self, config: impl AsRef<[u8]>) {
        self.write("web.yaml", config);
    }

    pub fn flag(&self) -> String {
        format!("--web.config.file {}", self.path("web.yaml").display())
    }

    pub fn serve(&self, config: impl AsRef<[u8]>) -> Server {
        self.configure(config);
        Server::start(&format!("--demo {}", self.flag()))
    }

    /// The address can't be bound, so a configuration that is wrongly taken fails the test and doesn't hang it.
    pub fn refuse(&self, config: &str) -> Run {
        self.configure(config);
        let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = taken.local_addr().unwrap();
        run(&format!(
            "serve --demo --web.listen-address {address} {}",
            self.flag()
        ))
    }

    pub fn authority(&self, name: &str) {
        self.openssl(&format!(
            "req -x509 -nodes -newkey {P256} -subj /CN={name} -keyout {name}.key -out {name}.crt"
        ));
    }

    pub fn issue(&self, name: &str, authority: &str, sans: &str, key_type: &str) {
        self.openssl(&format!(
            "req -x509 -nodes -newkey {key_type} -subj /CN={name} -keyout {name}.key -out {name}.crt \
             -CA {authority}.crt -CAkey {authority}.key -addext subjectAltName={sans} -addext basicConstraints=CA:false"
        ));
    }

    /// Only `openssl ca` takes dates.
    pub fn renew_until(&self, name: &str, end: Timestamp) {
        self.write("issued", "");
        self.write("serial", "01");
        self.write(
            "ca.conf",
            "[ca]\ndefault_ca = own\n[own]\ndatabase = issued\nserial = serial\nnew_certs_dir = .\npolicy = any\n\
             copy_extensions = copy\n[any]\ncommonName = supplied\n",
        );
        self.openssl(&format!(
            "req -new -key {name}.key -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -out request"
        ));
        self.openssl(&format!(
            "ca -batch -notext -config ca.conf -cert ca.crt -keyfile ca.key -md sha256 \
             -startdate 20200101000000Z -enddate {} -in request -out {name}.crt",
            end.strftime("%Y%m%d%H%M%SZ")
        ));
    }

    pub fn openssl(&self, arguments: &str) {
        let done = self.program("openssl", arguments);
        assert_eq!(done.status, 0, "{done:?}");
    }

    /// The status of an HTTPS request, or 0 where the handshake fails.
    pub fn curl(&self, server: &Server, route: &str, options: &str) -> u16 {
        let fixed = "--disable --silent --noproxy * --cacert ca.crt --output reply --write-out %{http_code}";
        let url = format!("https://{}{route}", server.address);
        let done = self.program("curl", &format!("{fixed} {options} {url}"));
        done.out.parse().unwrap()
    }

    fn program(&self, name: &str, arguments: &str) -> Run {
        let mut command = Command::new(name);
        finish(
            command
                .args(arguments.split_whitespace())
                .current_dir(&self.0),
            "",
        )
    }
}

pub fn basic(user: &str, password: &str) -> String {
    format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{user}:{password}"))
    )
}

pub fn users(user: &str, hash: &str) -> String {
    format!("basic_auth_users:\n  {user}: {hash}\n")
}
