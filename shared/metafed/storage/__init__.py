"""The files behind a source, on local disks, S3 and Cloud Storage."""
