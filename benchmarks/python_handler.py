"""What the CreateKey function does, with boto3 and Powertools. Its loop is lighter than Lambda's own Python runtime."""

import hashlib
import json
import os
import secrets
from http.client import HTTPConnection

import boto3
from aws_lambda_powertools import Logger

LOGGER = Logger(service="vouch")
STS = boto3.client("sts")


def handle(event: dict[str, str]) -> dict[str, str]:
    session = STS.assume_role(RoleArn=os.environ["VOUCH_DATA_ROLE"], RoleSessionName=event["workspace"])["Credentials"]
    dynamodb = boto3.client(
        "dynamodb",
        aws_access_key_id=session["AccessKeyId"],
        aws_secret_access_key=session["SecretAccessKey"],
        aws_session_token=session["SessionToken"],
    )
    key = secrets.token_hex(32)
    item = {"pk": {"S": event["workspace"]}, "sk": {"S": hashlib.sha256(key.encode()).hexdigest()}}
    dynamodb.put_item(TableName=os.environ["VOUCH_TABLE"], Item=item, ConditionExpression="attribute_not_exists(pk)")
    LOGGER.info("made a key")
    return {"key": key}


runtime = HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"])
runtime.request("GET", "/2018-06-01/runtime/invocation/next")
answer = json.dumps(handle(json.load(runtime.getresponse())))
runtime.request("POST", "/2018-06-01/runtime/invocation/1/response", answer)
runtime.getresponse()
