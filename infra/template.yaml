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
      LifecycleConfiguration:
        Rules:
          # As far back as the table can be restored.
          - {Status: Enabled, NoncurrentVersionExpiration: {NoncurrentDays: 35}, ExpiredObjectDeleteMarker: true}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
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

  FunctionLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  # Rights. Each function has a role of its own, with only those that it needs.

  UseRecords:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:ConditionCheckItem]
            Resource: !GetAtt Table.Arn

  ReadBlobs:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Bucket.Arn}/*"}
          # Without it, S3 answers 403 for a missing object.
          - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}

  WriteBlobs:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/*"}]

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
      Environment: {Variables: {AWS_LAMBDA_HTTP_IGNORE_STAGE_IN_PATH: "true"}}
      Policies: [!Ref UseRecords, !Ref ReadBlobs, !Ref WriteBlobs]
      Events:
        Get: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: GET, Path: "/{proxy+}"}}
        Put: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: PUT, Path: "/{proxy+}"}}
        Post: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: POST, Path: "/{proxy+}"}}
        Delete: {Type: Api, Properties: {RestApiId: !Ref Gateway, Method: DELETE, Path: "/{proxy+}"}}

  CreateKey:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Makes a workspace's first key for a caller with IAM rights
      Handler: create_key
      MemorySize: 128
      Timeout: 30
      Policies:
        - Statement:
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt Table.Arn

  # From the outbox to an execution.

  Relay:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Carries outbox entries from the table's stream to their queues
      Handler: relay
      MemorySize: 256
      Timeout: 60
      Environment:
        Variables:
          VOUCH_QUEUES: !Sub '{"interactive":"${InteractiveQueue}","batch":"${BatchQueue}"}'
      Policies:
        - Statement:
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: [!GetAtt InteractiveQueue.Arn, !GetAtt BatchQueue.Arn]
      Events:
        Outbox:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Table.StreamArn
            StartingPosition: TRIM_HORIZON
            FilterCriteria:
              Filters: [{Pattern: '{"eventName":["INSERT"],"dynamodb":{"NewImage":{"kind":{"S":["outbox"]}}}}'}]
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRecordAgeInSeconds: 21600
            DestinationConfig:
              OnFailure: {Type: SQS, Destination: !GetAtt StreamDeadLetters.Arn}

  StreamDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  InteractiveQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt InteractiveDeadLetters.Arn, maxReceiveCount: 8}

  InteractiveDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  BatchQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt BatchDeadLetters.Arn, maxReceiveCount: 8}

  BatchDeadLetters:
    Type: AWS::SQS::Queue
    Properties: {SqsManagedSseEnabled: true, MessageRetentionPeriod: 1209600}

  Consumer:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Starts and wakes executions
      Handler: consumer
      MemorySize: 256
      Timeout: 30
      Environment:
        Variables:
          VOUCH_STATE_MACHINES: !Sub '{"invoice_catalog_reconciliation":"${Reconciliation}"}'
      Policies:
        - Statement:
            - Effect: Allow
              Action: [states:StartExecution, states:SendTaskSuccess]
              Resource: !Ref Reconciliation
      Events:
        Interactive:
          Type: SQS
          Properties:
            Queue: !GetAtt InteractiveQueue.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 20}
        Batch:
          Type: SQS
          Properties:
            Queue: !GetAtt BatchQueue.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  # The job. An execution keeps the definition that it started with, and that names versions, never aliases.

  Reconciliation:
    Type: AWS::Serverless::StateMachine
    Properties:
      DefinitionUri: ../statemachine/invoice_catalog_reconciliation.asl.json
      DefinitionSubstitutions:
        load_documents: !Sub ${LoadDocuments.Version}
        extract_invoices: !Sub ${ExtractInvoices.Version}
        retrieve_contract_terms: !Sub ${RetrieveContractTerms.Version}
        match_catalog: !Sub ${MatchCatalog.Version}
        validate_line_items: !Sub ${ValidateLineItems.Version}
        calculate_exceptions: !Sub ${CalculateExceptions.Version}
        compose_summary: !Sub ${ComposeSummary.Version}
        await_work: !Sub ${AwaitWork.Version}
        close_job: !Sub ${CloseJob.Version}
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
      Description: Compiles catalogs and plans the chunks
      Handler: load_documents
      MemorySize: 2048
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref UseRecords, !Ref ReadBlobs, !Ref WriteBlobs]

  ExtractInvoices:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Reads one chunk of invoices
      Handler: extract_invoices
      MemorySize: 1536
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref UseRecords, !Ref ReadBlobs, !Ref WriteBlobs]

  RetrieveContractTerms:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Reads the contracts
      Handler: retrieve_contract_terms
      MemorySize: 1024
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref UseRecords, !Ref ReadBlobs, !Ref WriteBlobs]

  MatchCatalog:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Finds the agreed prices for one chunk
      Handler: match_catalog
      MemorySize: 1024
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref UseRecords, !Ref ReadBlobs, !Ref WriteBlobs]

  ValidateLineItems:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Checks one chunk of invoices
      Handler: validate_line_items
      MemorySize: 1024
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref UseRecords, !Ref ReadBlobs, !Ref WriteBlobs]

  CalculateExceptions:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Claims invoice numbers and adds up the findings
      Handler: calculate_exceptions
      MemorySize: 2048
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref UseRecords, !Ref ReadBlobs, !Ref WriteBlobs]

  ComposeSummary:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Writes the summary and the result
      Handler: compose_summary
      MemorySize: 2048
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref UseRecords, !Ref ReadBlobs, !Ref WriteBlobs]

  AwaitWork:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Stores the task token of a wait
      Handler: await_work
      MemorySize: 128
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref UseRecords]

  CloseJob:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda}
    Properties:
      Description: Records why an execution did not complete
      Handler: close_job
      MemorySize: 128
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      Policies: [!Ref UseRecords]

Outputs:
  Url:
    Description: The value for VOUCH_URL
    Value: !Sub https://${Gateway}.execute-api.${AWS::Region}.${AWS::URLSuffix}/v1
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
