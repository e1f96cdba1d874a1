"""An S3 server, by default on loopback: moto's. It takes any credentials."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

import pytest
from pyarrow.fs import S3FileSystem

REGION, KEY, SECRET = "us-east-1", "dummy-key", "dummy/secret+0"


class Server(NamedTuple):
    address: str
    files: S3FileSystem

    def uri(self, path):
        """It holds all settings, so it works in processes that lack our environment."""
        options = f"region={REGION}&scheme=http&endpoint_override={self.address}"
        return f"s3://{KEY}:{SECRET}@{path}?{options}"

    def put(self, path, content):
        with self.files.open_output_stream(path, compression=None) as stream:
            stream.write(content)

    def get(self, path):
        with self.files.open_input_file(path) as file:
            return file.read()

    def upload(self, folder, path):
        for file in folder.rglob("*"):
            if file.is_file():
                self.put(f"{path}/{file.relative_to(folder)}", file.read_bytes())


@contextmanager
def running_s3(host="127.0.0.1"):
    """Meanwhile, the environment leads every client to it, and nowhere else."""
    with socket.create_server((host, 0)) as probe:
        port = probe.getsockname()[1]
    address = f"{host}:{port}"
    settings = {
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("AWS_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        command = [sys.executable, "-m", "moto.server", "-H", host, "-p", str(port)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT) as moto:
            try:
                while not _is_listening(host, port):
                    assert moto.poll() is None, "moto's server did not start"
                    time.sleep(0.05)
                files = S3FileSystem(
                    access_key=KEY,
                    secret_key=SECRET,
                    region=REGION,
                    endpoint_override=address,
                    scheme="http",
                    allow_bucket_creation=True,
                )
                yield Server(address, files)
            finally:
                moto.kill()


def _is_listening(host, port):
    with socket.socket() as client:
        return client.connect_ex((host, port)) == 0
