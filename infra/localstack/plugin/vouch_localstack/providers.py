"""The entry points. LocalStack loads all of them at start, so each imports its service only when it is used."""

import os
from typing import Any

from localstack.services.lambda_.invocation.plugins import RuntimeExecutorPlugin
from localstack.services.plugins import Service, aws_provider


class ProcessExecutorPlugin(RuntimeExecutorPlugin):
    name = "process"

    def load(self, *_args: object, **_kwargs: object) -> type:
        from vouch_localstack.process_executor import ProcessExecutor

        return ProcessExecutor


def running_dynamodb() -> Any:
    """A DynamoDB server that already runs, in place of the one that LocalStack would download."""
    from localstack.services.dynamodb.server import DynamodbServer

    class RunningServer(DynamodbServer):
        def start_dynamodb(self) -> bool:
            return True

        def stop_dynamodb(self) -> None:
            """Its own starter stops it."""

        def check_dynamodb(self, expect_shutdown: bool = False) -> None:
            """Its own starter waits for it."""

    return RunningServer(port=int(os.environ["EXTERNAL_DYNAMODB_PORT"]), host="127.0.0.1")


@aws_provider(api="dynamodb", name="external")
def external_dynamodb() -> Service:
    from localstack.aws.forwarder import HttpFallbackDispatcher

    # The first version of the provider needs Kinesis, which is another download.
    from localstack.services.dynamodb.v2.provider import DynamoDBProvider

    class Provider(DynamoDBProvider):
        _new_dynamodb_server = staticmethod(running_dynamodb)

    return Service.for_provider(
        Provider(),
        dispatch_table_factory=lambda provider: HttpFallbackDispatcher(provider, provider.get_forward_url),
    )


@aws_provider(api="dynamodbstreams", name="external")
def external_dynamodb_streams() -> Service:
    from localstack.services.dynamodbstreams.v2.provider import DynamoDBStreamsProvider

    class Provider(DynamoDBStreamsProvider):
        def __init__(self) -> None:
            self.server = running_dynamodb()
            self.shard_to_region: dict[str, str] = {}

        def modify_stream_arn_for_ddb_local(self, stream_arn: str) -> str:
            return stream_arn

    return Service.for_provider(Provider())
