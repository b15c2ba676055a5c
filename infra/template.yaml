AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Vouch, a durable backend for document analysis

Parameters:
  Architecture:
    Type: String
    AllowedValues: [arm64, x86_64]
    Default: arm64
    Description: Give sam build and sam deploy the same value, as samconfig.toml does.
  LogRetentionDays:
    Type: Number
    Default: 30
  RequestsPerSecond:
    Type: Number
    Default: 200
    Description: The gateway answers 429 above this steady rate.
  BurstRequests:
    Type: Number
    Default: 400
  MaxQueueDepth:
    Type: Number
    Default: 10000
    Description: The API answers 429 while this many jobs wait in a queue.
  BatchJobsAtOnce:
    Type: Number
    Default: 8
    MinValue: 1
    Description: How many batch jobs of one workspace run at a time.
  OcrTasksAtOnce:
    Type: Number
    Default: 5
    MinValue: 2
    Description: Keep it within the account's Textract quota.
  ModelTasksAtOnce:
    Type: Number
    Default: 8
    MinValue: 2
    Description: Keep it within the model provider's quota.
  Model:
    Type: String
    Default: ""
    Description: openai/NAME, anthropic/NAME or bedrock/ID. Without it, no document goes to a model.
  ModelUrl:
    Type: String
    Default: ""
    Description: Where it is served, if not at its provider's own address.
  ModelPrice:
    Type: String
    Default: ""
    Description: US dollars for a million tokens of input and of output, such as 3/15.
  ModelKeySecret:
    Type: String
    Default: ""
    Description: The ARN of a secret in Secrets Manager that holds its key. Bedrock needs none.
  StrongModel:
    Type: String
    Default: ""
    Description: Asked when the first model's answers do not pass.
  StrongModelUrl:
    Type: String
    Default: ""
    Description: Where it is served, if not at its provider's own address.
  StrongModelPrice:
    Type: String
    Default: ""
    Description: US dollars for a million tokens of input and of output, such as 3/15.
  StrongModelKeySecret:
    Type: String
    Default: ""
    Description: The ARN of a secret in Secrets Manager that holds its key. Bedrock needs none.
  EmbeddingModel:
    Type: String
    Default: ""
    Description: openai/NAME or bedrock/ID. Without it, memory is ranked by words alone.
  EmbeddingUrl:
    Type: String
    Default: ""
    Description: Where it is served, if not at ModelUrl or its provider's own address.
  EmbeddingKeySecret:
    Type: String
    Default: ""
    Description: The ARN of a secret in Secrets Manager that holds its key. Bedrock needs none.
  OtlpEndpoint:
    Type: String
    Default: ""
    Description: A collector that takes OTLP over HTTP, such as https://collector.example:4318. Without it, no span is sent.
  OtlpHeaders:
    Type: String
    Default: ""
    NoEcho: true
    Description: Such as authorization=Bearer%20KEY. Whoever may read a function's settings can read it.
  AlarmEmail:
    Type: String
    Default: ""
    Description: Who gets the alarms. Anything else can subscribe to the AlarmTopic output.
  OldestJobSeconds:
    Type: Number
    Default: 3600
    Description: An alarm rings when a job has run this long, without its reviews.
  ValidationFailurePercent:
    Type: Number
    Default: 30
    Description: An alarm rings when this share of the models' answers fails its checks.
  AllowPrivateWebhooks:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  Emulated:
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
    Description: Leaves out what emulators lack, which is response streaming, the buckets' demand for TLS, alarms and Textract.

Conditions:
  OnAws: !Equals [!Ref Emulated, "false"]
  HasModelKey: !Not [!Equals [!Ref ModelKeySecret, ""]]
  HasStrongModelKey: !Not [!Equals [!Ref StrongModelKeySecret, ""]]
  HasAlarmEmail: !And [!Condition OnAws, !Not [!Equals [!Ref AlarmEmail, ""]]]
  HasEmbeddingKey: !Not [!Equals [!Ref EmbeddingKeySecret, ""]]

Globals:
  Function:
    # All functions share one executable, which SAM builds once.
    CodeUri: ../functions
    Runtime: provided.al2023
    Architectures: [!Ref Architecture]
    Timeout: 900
    LoggingConfig: {LogGroup: !Ref FunctionLogs}
    Environment:
      Variables:
        VOUCH_TABLE: !Ref Table
        VOUCH_BUCKET: !Ref Bucket
        VOUCH_BUCKET_ORIGIN: !Sub https://${Bucket}.s3.${AWS::Region}.${AWS::URLSuffix}
        VOUCH_DROP_BUCKET: !Ref DropBucket
        VOUCH_DATA_ROLE: !GetAtt ContentAccess.Arn
        VOUCH_QUEUES: !Sub >-
          {"interactive":"${InteractiveQueue}","batch":"${BatchQueue}",
          "notifications":"${NotificationQueue}","redrive":"${RedriveQueue}",
          "ocr":"${OcrQueue}","model":"${ModelQueue}","embeddings":"${EmbeddingQueue}"}
        VOUCH_STATE_MACHINES: "{}"
        VOUCH_MAX_QUEUE_DEPTH: !Sub ${MaxQueueDepth}
        VOUCH_BATCH_SLOTS: !Sub ${BatchJobsAtOnce}
        VOUCH_ALLOW_PRIVATE_WEBHOOKS: !Ref AllowPrivateWebhooks
        VOUCH_MODEL: !Ref Model
        VOUCH_MODEL_URL: !Ref ModelUrl
        VOUCH_MODEL_PRICE: !Ref ModelPrice
        VOUCH_STRONG_MODEL: !Ref StrongModel
        VOUCH_STRONG_MODEL_URL: !Ref StrongModelUrl
        VOUCH_STRONG_MODEL_PRICE: !Ref StrongModelPrice
        VOUCH_METRICS_NAMESPACE: !Sub Vouch/${AWS::StackName}
        OTEL_EXPORTER_OTLP_ENDPOINT: !Ref OtlpEndpoint
        OTEL_EXPORTER_OTLP_HEADERS: !Ref OtlpHeaders
        VOUCH_EMBEDDING_MODEL: !Ref EmbeddingModel
        VOUCH_EMBEDDING_URL: !Ref EmbeddingUrl
        VOUCH_EMBEDDING_KEY_SECRET: !Ref EmbeddingKeySecret

Resources:
  # Data. It outlives the stack.

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: pk, AttributeType: S}, {AttributeName: sk, AttributeType: S}]
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}
      StreamSpecification: {StreamViewType: NEW_IMAGE}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      OwnershipControls: {Rules: [{ObjectOwnership: BucketOwnerEnforced}]}
      VersioningConfiguration: {Status: Enabled}
      # For the console's large uploads and downloads. Only a signed address gets in, from whatever domain.
      CorsConfiguration:
        CorsRules: [{AllowedMethods: [GET, PUT], AllowedOrigins: ["*"], AllowedHeaders: ["*"]}]
      LifecycleConfiguration:
        Rules:
          # As far back as the table can be restored.
          - {Status: Enabled, NoncurrentVersionExpiration: {NoncurrentDays: 35}, ExpiredObjectDeleteMarker: true}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: OnAws
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  # Other systems put invoices under `<workspace>/` here, for batch runs to take.
  DropBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      OwnershipControls: {Rules: [{ObjectOwnership: BucketOwnerEnforced}]}
      VersioningConfiguration: {Status: Enabled}

  DropBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: OnAws
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref DropBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt DropBucket.Arn, !Sub "${DropBucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  FunctionLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  # Rights. Each function has a role of its own, and none of those can touch the data. A function assumes the
  # narrowest of three access roles that serves it, with a session policy for one workspace.

  UseRecords:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - dynamodb:BatchGetItem
              - dynamodb:Query
              - dynamodb:PutItem
              - dynamodb:UpdateItem
              - dynamodb:DeleteItem
              - dynamodb:ConditionCheckItem
            Resource: !GetAtt Table.Arn

  UseBlobs:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: [s3:GetObject, s3:PutObject], Resource: !Sub "${Bucket.Arn}/*"}
          - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}

  DeleteAndTakeIn:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: s3:DeleteObject, Resource: !Sub "${Bucket.Arn}/*"}
          - {Effect: Allow, Action: s3:ListBucketVersions, Resource: !GetAtt DropBucket.Arn}
          - {Effect: Allow, Action: [s3:GetObjectVersion, s3:DeleteObjectVersion], Resource: !Sub "${DropBucket.Arn}/*"}

  RecordAccess:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}}
      ManagedPolicyArns: [!Ref UseRecords]

  AssumeRecord:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Resource: !GetAtt RecordAccess.Arn}

  ContentAccess:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}}
      ManagedPolicyArns: [!Ref UseRecords, !Ref UseBlobs]

  AssumeContent:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Resource: !GetAtt ContentAccess.Arn}

  AdminAccess:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}}
      ManagedPolicyArns: [!Ref UseRecords, !Ref UseBlobs, !Ref DeleteAndTakeIn]

  AssumeAdmin:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Resource: !GetAtt AdminAccess.Arn}

  MeasureQueues:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:GetQueueAttributes
            Resource:
              - !GetAtt InteractiveQueue.Arn
              - !GetAtt BatchQueue.Arn
              - !GetAtt NotificationQueue.Arn
              - !GetAtt RedriveQueue.Arn
              - !GetAtt OcrQueue.Arn
              - !GetAtt ModelQueue.Arn
              - !GetAtt EmbeddingQueue.Arn

  # For the functions that call a model. Each session of the role is narrowed to one.
  UseEmbeddings:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Resource: !GetAtt BedrockAccess.Arn}
          - !If
            - HasEmbeddingKey
            - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref EmbeddingKeySecret}
            - !Ref AWS::NoValue

  # The front door.

  Gateway:
    Type: AWS::Serverless::Api
    Properties:
      StageName: v1
      OpenApiVersion: 3.0.1
      EndpointConfiguration: {Type: REGIONAL}
      # Otherwise the gateway decodes an upload as UTF-8, and damages it.
      # LocalStack ignores the wildcard, hence the second entry.
      BinaryMediaTypes: ["*~1*", application~1octet-stream]
      MethodSettings:
        - ResourcePath: /*
          HttpMethod: "*"
          ThrottlingRateLimit: !Ref RequestsPerSecond
          ThrottlingBurstLimit: !Ref BurstRequests
      GatewayResponses:
        THROTTLED:
          StatusCode: 429
          ResponseParameters: {Headers: {Retry-After: "'1'", Content-Type: "'application/problem+json'"}}
          ResponseTemplates:
            application/json: '{"type":"about:blank","title":"Too Many Requests","status":429,"detail":"slow down"}'

  Api:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Serves the HTTP API
      Handler: api
      MemorySize: 1024
      Timeout: 29
      Environment:
        Variables:
          VOUCH_DATA_ROLE: !GetAtt AdminAccess.Arn
          VOUCH_MODEL_ROLE: !GetAtt BedrockAccess.Arn
          AWS_LAMBDA_HTTP_IGNORE_STAGE_IN_PATH: "true"
      Policies: [!Ref AssumeAdmin, !Ref MeasureQueues, !Ref UseEmbeddings]
      Events:
        Get: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: GET, Path: "/{proxy+}"}}
        Put: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: PUT, Path: "/{proxy+}"}}
        Post: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: POST, Path: "/{proxy+}"}}
        Patch: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: PATCH, Path: "/{proxy+}"}}
        Delete: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: DELETE, Path: "/{proxy+}"}}
        # The route of the event stream makes these paths resources of their own, which the catch-all may not cover.
        ListJobs: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: GET, Path: "/analyses"}}
        Submit: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: POST, Path: "/analyses"}}
        GetJob: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: GET, Path: "/analyses/{id}"}}
        DeleteJob: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: DELETE, Path: "/analyses/{id}"}}
        GetPart: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: GET, Path: "/analyses/{id}/{proxy+}"}}
        Act: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: POST, Path: "/analyses/{id}/{proxy+}"}}

  EventStream:
    Type: AWS::Serverless::Function
    Condition: OnAws
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Streams the events of a job
      Handler: events
      MemorySize: 128
      Timeout: 330
      Environment:
        Variables:
          VOUCH_DATA_ROLE: !GetAtt RecordAccess.Arn
          AWS_LAMBDA_HTTP_IGNORE_STAGE_IN_PATH: "true"
      Policies: [!Ref AssumeRecord]
      Events:
        Follow:
          Type: Api
          Properties:
            RestApiId: !Ref Gateway
            Method: GET
            Path: /analyses/{id}/events
            ResponseTransferMode: RESPONSE_STREAM
            TimeoutInMillis: 330000

  CreateKey:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Makes a workspace's first key for a caller with IAM rights
      Handler: create_key
      MemorySize: 128
      Timeout: 30
      Environment:
        Variables:
          VOUCH_DATA_ROLE: !GetAtt RecordAccess.Arn
      Policies: [!Ref AssumeRecord]

  # From the outbox to the queues. Each queue has its own worker, concurrency, timeout and retries.

  Relay:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Carries outbox entries from the table's stream to their queues
      Handler: relay
      MemorySize: 256
      Timeout: 60
      Policies:
        - Statement:
            - Effect: Allow
              # AWS takes this one action for batches too. MiniStack has a second name for them.
              Action: sqs:SendMessage*
              Resource:
                - !GetAtt InteractiveQueue.Arn
                - !GetAtt BatchQueue.Arn
                - !GetAtt NotificationQueue.Arn
                - !GetAtt RedriveQueue.Arn
                - !GetAtt OcrQueue.Arn
                - !GetAtt ModelQueue.Arn
                - !GetAtt EmbeddingQueue.Arn
                - !GetAtt StreamDeadLetters.Arn
            - Effect: Allow
              Action: [dynamodb:DescribeStream, dynamodb:GetRecords, dynamodb:GetShardIterator]
              Resource: !GetAtt Table.StreamArn
            - {Effect: Allow, Action: dynamodb:ListStreams, Resource: "*"}

  # The mappings are written out, because SAM's events would grant rights on every stream and queue of the account.
  OutboxSource:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref Relay
      EventSourceArn: !GetAtt Table.StreamArn
      StartingPosition: TRIM_HORIZON
      # The stream carries every write, and an outbox entry must not wait behind a bulk upload.
      BatchSize: 1000
      FilterCriteria:
        Filters: [{Pattern: '{"eventName":["INSERT"],"dynamodb":{"NewImage":{"kind":{"S":["outbox"]}}}}'}]
      FunctionResponseTypes: [ReportBatchItemFailures]
      BisectBatchOnFunctionError: true
      MaximumRecordAgeInSeconds: 21600
      DestinationConfig: {OnFailure: {Destination: !GetAtt StreamDeadLetters.Arn}}

  StreamDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  InteractiveQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt InteractiveDeadLetters.Arn, maxReceiveCount: 16}

  InteractiveDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  InteractiveWorker:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Starts and wakes interactive jobs
      Handler: consumer
      MemorySize: 256
      Timeout: 30
      Environment:
        Variables:
          VOUCH_STATE_MACHINES: !Sub '{"invoice_catalog_reconciliation":"${Reconciliation}","structured_extraction":"${Extraction}","supplier_spend_analysis":"${Spend}"}'
      Policies:
        - !Ref AssumeContent
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
              Resource: !GetAtt InteractiveQueue.Arn
            - {Effect: Allow, Action: states:StartExecution, Resource: [!Ref Reconciliation, !Ref Extraction, !Ref Spend]}
            # The token is the permission: this action takes no resource.
            - {Effect: Allow, Action: states:SendTaskSuccess, Resource: "*"}

  InteractiveSource:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref InteractiveWorker
      EventSourceArn: !GetAtt InteractiveQueue.Arn
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 20}

  BatchQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 360
      RedrivePolicy: {deadLetterTargetArn: !GetAtt BatchDeadLetters.Arn, maxReceiveCount: 16}

  BatchDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  BatchWorker:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Starts and wakes batch jobs
      Handler: consumer
      MemorySize: 256
      Timeout: 60
      Environment:
        Variables:
          VOUCH_STATE_MACHINES: !Sub '{"invoice_catalog_reconciliation":"${Reconciliation}","structured_extraction":"${Extraction}","supplier_spend_analysis":"${Spend}"}'
      Policies:
        - !Ref AssumeContent
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
              Resource: !GetAtt BatchQueue.Arn
            - {Effect: Allow, Action: states:StartExecution, Resource: [!Ref Reconciliation, !Ref Extraction, !Ref Spend]}
            # The token is the permission: this action takes no resource.
            - {Effect: Allow, Action: states:SendTaskSuccess, Resource: "*"}

  BatchSource:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref BatchWorker
      EventSourceArn: !GetAtt BatchQueue.Arn
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 4}

  NotificationQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 270
      RedrivePolicy: {deadLetterTargetArn: !GetAtt NotificationDeadLetters.Arn, maxReceiveCount: 12}

  NotificationDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  NotificationWorker:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Sends webhooks
      Handler: consumer
      MemorySize: 128
      Timeout: 45
      Environment:
        Variables:
          VOUCH_DATA_ROLE: !GetAtt RecordAccess.Arn
      Policies:
        - !Ref AssumeRecord
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
              Resource: !GetAtt NotificationQueue.Arn

  NotificationSource:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref NotificationWorker
      EventSourceArn: !GetAtt NotificationQueue.Arn
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 20}

  OcrQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 5400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt OcrDeadLetters.Arn, maxReceiveCount: 8}

  OcrDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  OcrWorker:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Reads scanned pages with Textract
      Handler: consumer
      MemorySize: 2048
      Timeout: 900
      Environment:
        Variables:
          AWS_ENDPOINT_URL_TEXTRACT: !If [OnAws, !Ref AWS::NoValue, "http://127.0.0.1:4590"]
      Policies:
        - !Ref AssumeContent
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
              Resource: !GetAtt OcrQueue.Arn
            # This action takes no resource.
            - {Effect: Allow, Action: textract:DetectDocumentText, Resource: "*"}

  OcrSource:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref OcrWorker
      EventSourceArn: !GetAtt OcrQueue.Arn
      BatchSize: 1
      FunctionResponseTypes: [ReportBatchItemFailures]
      # MiniStack takes a parameter for text, and then polls no queue.
      ScalingConfig: {MaximumConcurrency: !If [OnAws, !Ref OcrTasksAtOnce, 5]}

  ModelQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 5400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ModelDeadLetters.Arn, maxReceiveCount: 8}

  ModelDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  ModelWorker:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Calls the models
      Handler: consumer
      MemorySize: 1536
      Timeout: 900
      Environment:
        Variables:
          VOUCH_MODEL_ROLE: !GetAtt BedrockAccess.Arn
          VOUCH_MODEL_KEY_SECRET: !Ref ModelKeySecret
          VOUCH_STRONG_MODEL_KEY_SECRET: !Ref StrongModelKeySecret
      Policies:
        - !Ref AssumeContent
        - !Ref UseEmbeddings
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
              Resource: !GetAtt ModelQueue.Arn
            - !If
              - HasModelKey
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref ModelKeySecret}
              - !Ref AWS::NoValue
            - !If
              - HasStrongModelKey
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref StrongModelKeySecret}
              - !Ref AWS::NoValue

  # Each session of this role is named after a job, and narrowed to one model.
  BedrockAccess:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}}
      Policies:
        - PolicyName: InvokeModels
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: bedrock:InvokeModel
                Resource:
                  - !Sub "arn:${AWS::Partition}:bedrock:*::foundation-model/*"
                  - !Sub "arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:*"

  ModelSource:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref ModelWorker
      EventSourceArn: !GetAtt ModelQueue.Arn
      BatchSize: 1
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: !If [OnAws, !Ref ModelTasksAtOnce, 8]}

  EmbeddingQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 720
      RedrivePolicy: {deadLetterTargetArn: !GetAtt EmbeddingDeadLetters.Arn, maxReceiveCount: 8}

  EmbeddingDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  EmbeddingWorker:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Embeds new records of the memory, in batches
      Handler: consumer
      MemorySize: 128
      Timeout: 120
      Environment:
        Variables:
          VOUCH_DATA_ROLE: !GetAtt RecordAccess.Arn
          VOUCH_MODEL_ROLE: !GetAtt BedrockAccess.Arn
      Policies:
        - !Ref AssumeRecord
        - !Ref UseEmbeddings
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
              Resource: !GetAtt EmbeddingQueue.Arn

  EmbeddingSource:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref EmbeddingWorker
      EventSourceArn: !GetAtt EmbeddingQueue.Arn
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 2}

  # A failed job passes through here to JobDeadLetters, so that "redrive to source" has a source.
  RedriveQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt JobDeadLetters.Arn, maxReceiveCount: 3}

  JobDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  RedriveWorker:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Refuses new dead letters, and redrives the ones that come back
      Handler: consumer
      MemorySize: 128
      Timeout: 30
      Environment:
        Variables:
          VOUCH_DATA_ROLE: !GetAtt RecordAccess.Arn
      Policies:
        - !Ref AssumeRecord
        - !Ref MeasureQueues
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
              Resource: !GetAtt RedriveQueue.Arn

  RedriveSource:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref RedriveWorker
      EventSourceArn: !GetAtt RedriveQueue.Arn
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 2}

  # Time and events.

  Sweeper:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Keeps deadlines, schedules and retention, and finds jobs without an execution
      Handler: sweeper
      MemorySize: 1024
      Timeout: 900
      Environment:
        Variables:
          VOUCH_DATA_ROLE: !GetAtt AdminAccess.Arn
          VOUCH_STATE_MACHINES: !Sub '{"invoice_catalog_reconciliation":"${Reconciliation}","structured_extraction":"${Extraction}","supplier_spend_analysis":"${Spend}"}'
      Policies:
        - !Ref AssumeAdmin
        - !Ref MeasureQueues
        - Statement:
            - Effect: Allow
              Action: states:DescribeExecution
              Resource:
                - !Sub "arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:${Reconciliation.Name}:*"
                - !Sub "arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:${Extraction.Name}:*"
                - !Sub "arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:${Spend.Name}:*"
      # The next minute's sweep is the retry.
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Events:
        EveryMinute:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}

  RunSchedule:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Starts a batch run on an event
      Handler: run_schedule
      MemorySize: 1024
      Timeout: 900
      Environment:
        Variables:
          VOUCH_DATA_ROLE: !GetAtt AdminAccess.Arn
      Policies: [!Ref AssumeAdmin, !Ref MeasureQueues]
      Events:
        Requested:
          Type: EventBridgeRule
          Properties:
            Pattern: {source: [vouch], detail-type: [Run schedule], detail: {stack: [!Ref AWS::StackName]}}

  # The job. An execution keeps the definition that it started with, and that names versions, never aliases.

  Reconciliation:
    Type: AWS::Serverless::StateMachine
    Properties:
      DefinitionUri: ../statemachine/invoice_catalog_reconciliation.asl.json
      # Joined, because LocalStack cannot resolve a Ref to a version.
      DefinitionSubstitutions:
        load_documents: !Join [":", [!GetAtt LoadDocuments.Arn, !GetAtt LoadDocuments.Version.Version]]
        extract_invoices: !Join [":", [!GetAtt ExtractInvoices.Arn, !GetAtt ExtractInvoices.Version.Version]]
        retrieve_contract_terms: !Join [":", [!GetAtt RetrieveContractTerms.Arn, !GetAtt RetrieveContractTerms.Version.Version]]
        match_catalog: !Join [":", [!GetAtt MatchCatalog.Arn, !GetAtt MatchCatalog.Version.Version]]
        validate_line_items: !Join [":", [!GetAtt ValidateLineItems.Arn, !GetAtt ValidateLineItems.Version.Version]]
        calculate_exceptions: !Join [":", [!GetAtt CalculateExceptions.Arn, !GetAtt CalculateExceptions.Version.Version]]
        compose_summary: !Join [":", [!GetAtt ComposeSummary.Arn, !GetAtt ComposeSummary.Version.Version]]
        await_work: !Join [":", [!GetAtt AwaitWork.Arn, !GetAtt AwaitWork.Version.Version]]
        close_job: !Join [":", [!GetAtt CloseJob.Arn, !GetAtt CloseJob.Version.Version]]
      Policies:
        - Statement:
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource:
                - !Sub "${LoadDocuments.Arn}:*"
                - !Sub "${ExtractInvoices.Arn}:*"
                - !Sub "${RetrieveContractTerms.Arn}:*"
                - !Sub "${MatchCatalog.Arn}:*"
                - !Sub "${ValidateLineItems.Arn}:*"
                - !Sub "${CalculateExceptions.Arn}:*"
                - !Sub "${ComposeSummary.Arn}:*"
                - !Sub "${AwaitWork.Arn}:*"
                - !Sub "${CloseJob.Arn}:*"

  LoadDocuments:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Unpacks archives, compiles catalogs and plans the chunks
      Handler: load_documents
      MemorySize: 2048
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  ExtractInvoices:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Reads one chunk of invoices
      Handler: extract_invoices
      MemorySize: 3008
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  RetrieveContractTerms:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Reads the contracts
      Handler: retrieve_contract_terms
      MemorySize: 1024
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  MatchCatalog:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Finds the agreed prices for one chunk
      Handler: match_catalog
      MemorySize: 512
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  ValidateLineItems:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Checks one chunk of invoices
      Handler: validate_line_items
      MemorySize: 512
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  CalculateExceptions:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Claims invoice numbers and adds up the findings
      Handler: calculate_exceptions
      MemorySize: 2048
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  ComposeSummary:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Writes the summary and the result
      Handler: compose_summary
      MemorySize: 2048
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  Extraction:
    Type: AWS::Serverless::StateMachine
    Properties:
      DefinitionUri: ../statemachine/structured_extraction.asl.json
      DefinitionSubstitutions:
        plan_extraction: !Join [":", [!GetAtt PlanExtraction.Arn, !GetAtt PlanExtraction.Version.Version]]
        extract_fields: !Join [":", [!GetAtt ExtractFields.Arn, !GetAtt ExtractFields.Version.Version]]
        collect_objects: !Join [":", [!GetAtt CollectObjects.Arn, !GetAtt CollectObjects.Version.Version]]
        await_work: !Join [":", [!GetAtt AwaitWork.Arn, !GetAtt AwaitWork.Version.Version]]
        close_job: !Join [":", [!GetAtt CloseJob.Arn, !GetAtt CloseJob.Version.Version]]
      Policies:
        - Statement:
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource:
                - !Sub "${PlanExtraction.Arn}:*"
                - !Sub "${ExtractFields.Arn}:*"
                - !Sub "${CollectObjects.Arn}:*"
                - !Sub "${AwaitWork.Arn}:*"
                - !Sub "${CloseJob.Arn}:*"

  PlanExtraction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Checks the schema, unpacks archives and plans the chunks
      Handler: plan_extraction
      MemorySize: 2048
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  ExtractFields:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Hands one chunk of documents to OCR and the models
      Handler: extract_fields
      MemorySize: 2048
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  CollectObjects:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Asks for review where that is needed, and writes the result
      Handler: collect_objects
      MemorySize: 2048
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  Spend:
    Type: AWS::Serverless::StateMachine
    Properties:
      DefinitionUri: ../statemachine/supplier_spend_analysis.asl.json
      DefinitionSubstitutions:
        choose_scope: !Join [":", [!GetAtt ChooseScope.Arn, !GetAtt ChooseScope.Version.Version]]
        sum_spend: !Join [":", [!GetAtt SumSpend.Arn, !GetAtt SumSpend.Version.Version]]
        word_answer: !Join [":", [!GetAtt WordAnswer.Arn, !GetAtt WordAnswer.Version.Version]]
        await_work: !Join [":", [!GetAtt AwaitWork.Arn, !GetAtt AwaitWork.Version.Version]]
        close_job: !Join [":", [!GetAtt CloseJob.Arn, !GetAtt CloseJob.Version.Version]]
      Policies:
        - Statement:
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource:
                - !Sub "${ChooseScope.Arn}:*"
                - !Sub "${SumSpend.Arn}:*"
                - !Sub "${WordAnswer.Arn}:*"
                - !Sub "${AwaitWork.Arn}:*"
                - !Sub "${CloseJob.Arn}:*"

  ChooseScope:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Settles what a spend analysis is asked for
      Handler: choose_scope
      MemorySize: 128
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  SumSpend:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Adds up the remembered jobs
      Handler: sum_spend
      MemorySize: 1024
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  WordAnswer:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Words the sums, and writes the result
      Handler: word_answer
      MemorySize: 512
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref AssumeContent]

  AwaitWork:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Stores the task token of a wait
      Handler: await_work
      MemorySize: 128
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Environment: {Variables: {VOUCH_DATA_ROLE: !GetAtt RecordAccess.Arn}}
      Policies: [!Ref AssumeRecord]

  CloseJob:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Records why an execution did not complete
      Handler: close_job
      MemorySize: 128
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Environment: {Variables: {VOUCH_DATA_ROLE: !GetAtt RecordAccess.Arn}}
      Policies: [!Ref AssumeRecord]

  # Watching. The functions write the metrics into their log, and shared/telemetry/src/metrics.rs defines them.

  AlarmTopic:
    Type: AWS::SNS::Topic
    Condition: OnAws

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  DeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: OnAws
    Properties:
      AlarmDescription: A job or a webhook has used up its tries. vouch jobs dead-letters lists them.
      Namespace: !Sub Vouch/${AWS::StackName}
      MetricName: dead_letters
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  OldestJobAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: OnAws
    Properties:
      AlarmDescription: A job has run for too long, or the sweeper that measures this has stopped.
      Namespace: !Sub Vouch/${AWS::StackName}
      MetricName: oldest_job_age
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref OldestJobSeconds
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]

  OverdueReviewAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: OnAws
    Properties:
      AlarmDescription: A review is open past its escalation. The console's queue has it first.
      Namespace: !Sub Vouch/${AWS::StackName}
      MetricName: overdue_reviews
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ValidationFailureAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: OnAws
    Properties:
      AlarmDescription: Too many of the models' answers fail their checks. The dashboard names the model, prompt and field.
      Metrics:
        - {Id: share, Expression: "IF(answers >= 10, 100 * FILL(failures, 0) / answers, 0)"}
        - Id: failures
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 900, Metric: {Namespace: !Sub "Vouch/${AWS::StackName}", MetricName: validation_failures}}
        - Id: answers
          ReturnData: false
          MetricStat: {Stat: Sum, Period: 900, Metric: {Namespace: !Sub "Vouch/${AWS::StackName}", MetricName: model_answers}}
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref ValidationFailurePercent
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: OnAws
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Jobs ended", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "SEARCH('{\"Vouch/${AWS::StackName}\",analysis,status} MetricName=\"jobs\"', 'Sum', 300)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Queue depth", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "SEARCH('{\"Vouch/${AWS::StackName}\",queue} MetricName=\"queue_depth\"', 'Maximum', 300)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Oldest age, seconds", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "SEARCH('{\"Vouch/${AWS::StackName}\",queue} MetricName=\"queue_oldest_age\"', 'Maximum', 300)"}],
            ["Vouch/${AWS::StackName}", "oldest_job_age", {"stat": "Maximum"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Longest wait in a queue, seconds", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "SEARCH('{\"Vouch/${AWS::StackName}\",queue} MetricName=\"queue_wait\"', 'Maximum', 300)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Busy workers", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "SEARCH('{\"Vouch/${AWS::StackName}\",queue} MetricName=\"worker_time\"', 'Sum', 300) / 300"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Batch fill", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "SEARCH('{\"Vouch/${AWS::StackName}\",batch} MetricName=\"batch_fill\"', 'Average', 300)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Runs by task", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "SEARCH('{\"Vouch/${AWS::StackName}\",task} MetricName=\"runs\"', 'Sum', 300)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Waiting against working, seconds", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "SEARCH('{\"Vouch/${AWS::StackName}\",status} MetricName=\"waiting_time\"', 'Sum', 300)"}],
            ["Vouch/${AWS::StackName}", "working_time", {"stat": "Sum"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Time of a run, p95", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "SEARCH('{\"Vouch/${AWS::StackName}\",task} MetricName=\"working_time\"', 'p95', 300)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Retries and timeouts, % of runs", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "100 * FILL(retries, 0) / runs", "label": "retries"}],
            ["Vouch/${AWS::StackName}", "retries", {"stat": "Sum", "id": "retries", "visible": false}],
            ["Vouch/${AWS::StackName}", "runs", {"stat": "Sum", "id": "runs", "visible": false}],
            [{"expression": "100 * FILL(timeouts, 0) / runs", "label": "timeouts"}],
            ["Vouch/${AWS::StackName}", "timeouts", {"stat": "Sum", "id": "timeouts", "visible": false}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Tokens and dollars per job", "region": "${AWS::Region}", "period": 300, "metrics": [
            ["Vouch/${AWS::StackName}", "job_tokens", {"stat": "Average"}],
            ["Vouch/${AWS::StackName}", "job_cost_usd", {"stat": "Average", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Escalations, reviews and failed answers, %", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "100 * FILL(escalations, 0) / model_questions", "label": "escalations"}],
            ["Vouch/${AWS::StackName}", "escalations", {"stat": "Sum", "id": "escalations", "visible": false}],
            ["Vouch/${AWS::StackName}", "model_questions", {"stat": "Sum", "id": "model_questions", "visible": false}],
            [{"expression": "100 * FILL(reviews, 0) / jobs", "label": "reviews"}],
            ["Vouch/${AWS::StackName}", "reviews", {"stat": "Sum", "id": "reviews", "visible": false}],
            ["Vouch/${AWS::StackName}", "jobs", {"stat": "Sum", "id": "jobs", "visible": false}],
            [{"expression": "100 * FILL(validation_failures, 0) / model_answers", "label": "failed answers"}],
            ["Vouch/${AWS::StackName}", "validation_failures", {"stat": "Sum", "id": "validation_failures", "visible": false}],
            ["Vouch/${AWS::StackName}", "model_answers", {"stat": "Sum", "id": "model_answers", "visible": false}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Failed answers", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "SEARCH('{\"Vouch/${AWS::StackName}\",field,model,prompt,route} MetricName=\"validation_failures\"', 'Sum', 300)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Dead letters and overdue reviews", "region": "${AWS::Region}", "period": 300, "metrics": [
            [{"expression": "SEARCH('{\"Vouch/${AWS::StackName}\",of} MetricName=\"dead_letters\"', 'Sum', 300)"}],
            ["Vouch/${AWS::StackName}", "overdue_reviews", {"stat": "Maximum"}]]}}
        ]}

Outputs:
  AlarmTopic:
    Condition: OnAws
    Value: !Ref AlarmTopic
  Url:
    Description: The value for VOUCH_URL
    Value: !Sub https://${Gateway}.execute-api.${AWS::Region}.${AWS::URLSuffix}/v1
  Console:
    Value: !Sub https://${Gateway}.execute-api.${AWS::Region}.${AWS::URLSuffix}/v1/console
  GatewayId:
    Value: !Ref Gateway
  CreateKeyFunction:
    Value: !Ref CreateKey
  TableName:
    Value: !Ref Table
  BucketName:
    Value: !Ref Bucket
  StateMachine:
    Value: !Ref Reconciliation
  DropBucketName:
    Value: !Ref DropBucket
  JobDeadLetterQueue:
    Value: !Ref JobDeadLetters
